"""The command line's grammar."""

import argparse
from pathlib import Path
from typing import NoReturn

from viewer.cli.edit import add_edit_flags
from viewer.cli.extract import add_extract_flags
from viewer.cli.images import add_image_flags
from viewer.cli.models import HubAddress
from viewer.cli.profile import add_profile_flags
from viewer.cli.run import add_run_flags
from viewer.cli.sizes import add_size_flags
from viewer.errors import ViewerError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ViewerError("usage", f"{message}. See `{self.prog} --help`.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import PackageNotFoundError, version

        try:
            print("viewer", version("viewer"))
        except PackageNotFoundError:
            print("viewer, run from its source folder")
        parser.exit()


def build_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The parser, and that of each command."""
    parser = _Parser(
        prog="viewer",
        description="Look inside an ONNX model.",
        epilog="`viewer MODEL` is short for `viewer serve MODEL`.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")

    serve = command("serve", "open models in the browser")
    serve.add_argument(
        "paths", nargs="*", type=_path, metavar="PATH", help="a model, a folder, or hf://ORG/REPO/FILE"
    )
    serve.add_argument("--compare", action="store_true", help="open two models, old then new, in one drawing")
    serve.add_argument("--host", help="the address to listen on (default: 127.0.0.1, this computer only)")
    serve.add_argument("--port", type=_port, help="default: 8080 or the next free one; 0: any free one")
    serve.add_argument("--no-browser", action="store_true", help="only print the address")
    serve.add_argument("--data-dir", metavar="DIR", help="where uploads and the ids of links are kept")
    serve.add_argument("--public-url", metavar="URL", help="where others reach this server, through a proxy")
    serve.add_argument("--token", help="the access token; VIEWER_TOKEN keeps it out of the process list")
    serve.add_argument("--quota-mb", type=_megabytes, metavar="N", help="refuse uploads beyond this total")

    info = command("info", "print a model's summary")
    info.add_argument("model", type=_path, metavar="MODEL")
    form = info.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="as JSON")
    form.add_argument("--csv", choices=("nodes", "weights"), help="print that table as CSV instead")
    add_size_flags(info)

    check = command("check", "list a model's problems and waste")
    check.add_argument("model", type=_path, metavar="MODEL")
    check.add_argument(
        "--target", metavar="T", help="will it run on onnxruntime, onnxruntime==1.16, openvino or FILE.toml"
    )
    check.add_argument("--json", action="store_true", help="as JSON")
    check.add_argument("--all", action="store_true", help="list every finding and node, not the first few")
    check.add_argument(
        "--weights", action="store_true", help="also look for NaN, infinity and float16 overflow"
    )
    add_size_flags(check)

    export = command("export", "write a model in another format")
    export.add_argument("model", type=_path, metavar="MODEL")
    export.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="its extension sets the format; -: JSON to stdout",
    )
    add_size_flags(export)
    add_image_flags(export)
    export.add_argument("--weights", action="store_true", help="HTML: include the weights, up to 100 MB")
    export.add_argument("--traces", action="store_true", help="HTML: include stack traces and local paths")

    diff = command("diff", "print what changed between two models")
    diff.add_argument("old", type=_path, metavar="OLD")
    diff.add_argument("new", type=_path, metavar="NEW")
    diff.add_argument("--open", action="store_true", help="show both in one drawing, in the browser")
    diff.add_argument("--json", action="store_true", help="as JSON")
    diff.add_argument("--all", action="store_true", help="list every change, not the first few of each kind")
    diff.add_argument("--no-weights", action="store_true", help="do not read the large tensors")

    profile = command("profile", "list a model's slowest nodes, modules and operators")
    profile.add_argument("model", type=_path, metavar="MODEL")
    add_profile_flags(profile)

    extract = command("extract", "write a part of a model as a model of its own")
    extract.add_argument("model", type=_path, metavar="MODEL")
    add_extract_flags(extract)

    edit = command("edit", "write a changed copy of a model")
    edit.add_argument("model", type=_path, metavar="MODEL")
    add_edit_flags(edit)

    add_run_flags(command("run", "run a model, and find where it fails or makes a NaN"), _path)

    share = command("share", "put a copy of a model on a server and print its link")
    share.add_argument("model", type=_path, metavar="MODEL")
    share.add_argument("--server", required=True, metavar="URL", help="the address of a running viewer")
    share.add_argument("--token", help="its access token (default: VIEWER_TOKEN)")
    share.add_argument("--weights", action="store_true", help="include the weights")
    share.add_argument("--traces", action="store_true", help="include stack traces and local paths")
    share.add_argument("--note", default="", metavar="TEXT", help="shown to the reader")
    share.add_argument("--expires", metavar="AFTER", help="such as 30m, 12h, 7d or 4w (default: never)")
    return parser, dict(commands.choices)


def parse(words: list[str]) -> argparse.Namespace:
    parser, commands = build_parser()
    first = words[0] if words else ""
    if first in ("-h", "--help", "--version"):
        return parser.parse_args(words)
    if first in commands:
        name, rest = first, words[1:]
    elif first.isalpha() and not Path(first).exists():
        parser.error(f"{first!r} is neither a file nor a command ({', '.join(commands)})")
    else:
        name, rest = "serve", words
    return commands[name].parse_intermixed_args(rest, argparse.Namespace(command=name))


def _path(text: str) -> Path | HubAddress:
    """One spelling for each place. The last part may be a link: data files lie beside the link."""
    if text.lower().startswith("hf://"):
        return HubAddress(text)
    try:
        path = Path(text).expanduser()
        return path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    except (OSError, RuntimeError) as error:
        raise argparse.ArgumentTypeError(f"{text} cannot be opened: {error}") from None


def _megabytes(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)
