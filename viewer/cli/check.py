"""`viewer check`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Literal

from viewer.cli.models import add_size_flags, model_path, one_model, sizes_of
from viewer.cli.output import print_json, print_text
from viewer.errors import ViewerError
from viewer.queries.findings import NamedTarget, check, runtime_names
from viewer.settings import Settings
from viewer.sources.text import decode_text
from viewer.workers.pool import Pool

_LARGEST_FILE = 1 << 20


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    targets = ", ".join(runtime_names()).replace("onnxruntime", "onnxruntime, onnxruntime==1.16", 1)
    command.add_argument("--target", metavar="T", help=f"will it run on {targets} or FILE.toml")
    command.add_argument("--json", action="store_true", help="as JSON")
    command.add_argument("--all", action="store_true", help="list every finding and node, not the first few")
    command.add_argument(
        "--weights", action="store_true", help="also look for NaN, infinity and float16 overflow"
    )
    add_size_flags(command)


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    form: Literal["json", "text", "all"] = "json" if arguments.json else "all" if arguments.all else "text"
    target, sizes = _target_of(arguments.target), sizes_of(arguments)
    request = check(form=form, weights=arguments.weights, variant=sizes, target=target)
    output = pool.run_decoded(one_model(arguments.model), request)
    if arguments.json:
        print_json(output["report"].encode())
    else:
        print_text(output["report"])
    return int(output["has_errors"])


def _target_of(text: str | None) -> NamedTarget | None:
    """Return the target's name and, for a file, its text. A runtime wins over a file of the same name."""
    if text is None:
        return None
    if text.partition("==")[0].strip().lower() in runtime_names():
        return text, None
    try:
        path = Path(text).expanduser()
        if path.suffix.lower() != ".toml" and (path.is_dir() or not path.exists()):
            return text, None
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise ViewerError("usage", f"The target {text} cannot be read: {cause}. Check the path.") from None
    if len(content) > _LARGEST_FILE:
        raise ViewerError("usage", f"{path.name} is too large to be a target. Name a TOML file.")
    # TOML is UTF-8, but Windows tools also save it in other encodings.
    return path.name, decode_text(content)
