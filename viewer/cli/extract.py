"""`viewer extract`."""

from argparse import ArgumentParser, Namespace

from viewer.api.given import cut_edits
from viewer.cli import edit
from viewer.cli.models import add_size_flags, sizes_of
from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.workers.pool import Pool


def add_flags(command: ArgumentParser) -> None:
    edit.add_file_flags(command)
    for flag, field, word, purpose in (
        ("--from", "inputs", "VALUE", "start at this value (default: the model's inputs)"),
        ("--to", "outputs", "VALUE", "end at this value (default: what comes out of the part)"),
        ("--node", "nodes", "NAME", "take this node"),
        ("--group", "groups", "NAME", "take this module, group, function or subgraph"),
        ("--type", "types", "VALUE=DTYPE", "the type of an input or output that cannot be inferred"),
    ):
        command.add_argument(flag, dest=field, action="append", metavar=word, help=f"{purpose}; repeats")
    add_size_flags(command)


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    parts = {field: getattr(arguments, field) or [] for field in ("inputs", "outputs", "nodes", "groups")}
    if not any(parts.values()):
        message = "Say what to cut, with --from, --to, --node or --group. See `viewer extract --help`."
        raise ViewerError("usage", message)
    types = dict(map(_type, arguments.types or ()))
    arguments.edits = cut_edits(parts, sizes_of(arguments), types)
    return edit.run(arguments, settings, pool)


def _type(text: str) -> tuple[str, str]:
    name, _, dtype = text.rpartition("=")
    if not name:
        raise ViewerError("usage", f"Write VALUE=DTYPE, such as x=float32, not {text!r}.")
    return name, dtype
