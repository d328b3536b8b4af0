"""The command line's grammar."""

import argparse
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from viewer.errors import ViewerError

_COMMANDS = {
    "serve": "open models in the browser",
    "info": "print a model's summary",
    "check": "list a model's problems and waste",
    "export": "write a model in another format",
    "diff": "print what changed between two models",
    "gate": "check a model against rules and a baseline, for CI",
    "profile": "list a model's slowest nodes, modules and operators",
    "extract": "write a part of a model as a model of its own",
    "edit": "write a changed copy of a model",
    "run": "run a model, and find where it fails or makes a NaN",
    "precision": "find the layers that float16, int8 or int4 would harm",
    "reduce": "cut a model that fails in a runtime down to a small one that still fails",
    "share": "put a copy of a model on a server and print its link",
    "token": "print the access token of this user's servers",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from viewer.sources.remote.addresses import shown

        message = re.sub(r"(?i)https?://\S+", lambda address: shown(address[0]), message)
        raise ViewerError("usage", f"{message}. See `{self.prog} --help`.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import PackageNotFoundError, version

        try:
            print("viewer", version("viewer"))
        except PackageNotFoundError:
            print("viewer, run from its source folder")
        parser.exit()


def number_type(kind: type, is_valid: Callable[[str], object], wanted: str) -> Callable[[str], object]:
    """Return the `type` of a numeric flag. Text that is not valid is refused as not being `wanted`."""

    def parse_number(text: str) -> object:
        with suppress(ValueError):
            if is_valid(text):
                return kind(text)
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")

    return parse_number


def build_parser(
    with_flags: Iterable[str] = _COMMANDS,
) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """Build the main parser and one for each command. Only the commands in `with_flags` are imported."""
    parser = _Parser(
        prog="viewer",
        description="Look inside an ONNX model.",
        epilog="`viewer MODEL` is short for `viewer serve MODEL`.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose in _COMMANDS.items():
        commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
    for name in with_flags:
        import_module(f"viewer.cli.{name}").add_flags(commands.choices[name])
    return parser, dict(commands.choices)


def parse(words: list[str]) -> argparse.Namespace:
    first = words[0] if words else ""
    name, rest = (first, words[1:]) if first in _COMMANDS else ("serve", words)
    parser, commands = build_parser([name])
    if first in ("-h", "--help", "--version"):
        return parser.parse_args(words)
    if first not in commands and first.isalpha() and not Path(first).exists():
        parser.error(f"{first!r} is neither a file nor a command ({', '.join(commands)})")
    return commands[name].parse_intermixed_args(rest, argparse.Namespace(command=name))
