"""`viewer share`: puts a copy of a model on a server and prints its link."""

import contextlib
import json
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from viewer.cli import progress
from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_message, print_text
from viewer.cli.remote import Remote
from viewer.errors import ViewerError
from viewer.queries import exports
from viewer.scratch import scratch_folder
from viewer.settings import Settings
from viewer.terminal import terminal_text
from viewer.workers.pool import ModelRef, Pool

_HEADING = "Text that stays in the copy, besides the names of nodes and values:"
_MOST_SHOWN = 12
_LONGEST_SHOWN = 200
_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_OTHER_FORMS = re.compile(
    r"(\.(onnx|zip|tar|gz|tgz|bz2|xz|json|txtpb|textproto|prototxt|pbtxt|onnxtxt|pb))+$"
)


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    command.add_argument("--server", metavar="URL", help="the address of a running viewer")
    command.add_argument(
        "--token", help="its access token (default: that of your own server, or VIEWER_TOKEN)"
    )
    command.add_argument("--weights", action="store_true", help="include the weights")
    command.add_argument("--traces", action="store_true", help="include stack traces and local paths")
    command.add_argument("--dry-run", action="store_true", help="list the text that stays, and send nothing")
    command.add_argument("--note", default="", metavar="TEXT", help="shown to the reader")
    command.add_argument("--expires", metavar="AFTER", help="such as 30m, 12h, 7d or 4w (default: never)")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    if arguments.dry_run:
        _list_text(pool, one_model(arguments.model), arguments.weights, arguments.traces)
        return 0
    if not arguments.server:
        raise ViewerError("usage", "Name the server with --server URL, or check the copy with --dry-run.")
    remote = Remote(arguments.server, arguments.token or "", settings.token)
    target = one_model(arguments.model)
    asked = {
        "note": arguments.note,
        "weights": arguments.weights,
        "traces": arguments.traces,
        "expires_in": _seconds(arguments.expires) if arguments.expires else None,
    }
    remote.ask("GET", "api/shares")  # Reports a wrong address or token before the slow steps.
    _summarise_text(pool, target, arguments.weights, arguments.traces)
    progress.report("Writing the copy")
    with scratch_folder() as folder:
        # Stripped here, so that what is left out never leaves this computer.
        suffix = pool.run(target, exports.suffix()).decode()
        model = folder / (_OTHER_FORMS.sub("", Path(target.path).name).removesuffix(suffix) + suffix)
        pool.run(
            target, exports.stripped(path=str(model), weights=arguments.weights, traces=arguments.traces)
        )
        uploaded = remote.upload("api/models", folder)
    address = f"api/models/{uploaded['id']}"
    try:
        print_text(remote.ask("POST", address + "/shares", asked)["url"])
    finally:
        with contextlib.suppress(ViewerError):
            remote.ask("DELETE", address)
    return 0


def _seconds(text: str) -> int:
    if not (match := re.fullmatch(r"([1-9]\d{0,5})([mhdw])", text)):
        raise ViewerError("usage", f"--expires {text!r} is not a duration. Give one such as 30m, 12h or 7d.")
    return int(match[1]) * _SECONDS[match[2]]


def _summarise_text(pool: Pool, target: ModelRef, weights: bool, traces: bool) -> None:
    """Print the start of each list on stderr."""
    print_message(_HEADING)
    is_cut = False
    for place in json.loads(
        pool.run(target, exports.remaining_text(weights=weights, traces=traces, most=_MOST_SHOWN))
    ):
        print_message(f"  {place['place']} ({place['count']:,})")
        for text in place["texts"]:
            print_message(f"    {text[:_LONGEST_SHOWN]}{'…' * (len(text) > _LONGEST_SHOWN)}")
            is_cut |= len(text) > _LONGEST_SHOWN or place["count"] > _MOST_SHOWN
    if is_cut:
        print_message("This list is shortened. With --dry-run it is whole, and nothing is sent.")


def _list_text(pool: Pool, target: ModelRef, weights: bool, traces: bool) -> None:
    """Print the complete lists on stdout, with one text on each line."""
    lines = [_HEADING]
    for place in json.loads(pool.run(target, exports.remaining_text(weights=weights, traces=traces))):
        lines.append(f"  {place['place']} ({place['count']:,})")
        lines += [f"    {terminal_text(text)}" for text in place["texts"]]
    print_text("\n".join(lines))
