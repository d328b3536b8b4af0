"""`viewer profile`."""

import re
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from viewer.cli.arguments import number_type
from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_report
from viewer.cli.tasks import add_input_flags, run_with_inputs
from viewer.errors import ViewerError
from viewer.queries.profiling import profile_file, profile_here
from viewer.settings import Settings
from viewer.workers.pool import Pool

_TOP = 10
_MARKS = {"point": ".", "comma": ",", None: ""}
_FOR_RUNNING = ("runtime", "runs", "no_optimize", "threads", "input", "seed", "dim", "shape", "input_value")
_FOR_FILES = ("column", "decimal")
_COUNT = number_type(int, re.compile("[0-9]{1,4}").fullmatch, "a whole number from 0 to 9999")


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    command.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="an ONNX Runtime profile, or a CSV or JSON file of values by node name (default: profile here)",
    )
    command.add_argument("--json", action="store_true", help="as JSON")
    command.add_argument("--all", action="store_true", help="list every row, not the first ten")
    command.add_argument(
        "--runtime", metavar="R", help="onnxruntime (default), openvino, or an installed execution provider"
    )
    command.add_argument("--runs", type=_COUNT, metavar="N", help="default: 10, or fewer after 20 seconds")
    command.add_argument("--warm-up", type=_COUNT, metavar="N", help="first runs to leave out (default: 1)")
    command.add_argument("--no-optimize", action="store_true", help="run every node as it is in the file")
    command.add_argument("--threads", type=_COUNT, metavar="N", help="default: as the runtime chooses")
    add_input_flags(command)
    command.add_argument(
        "--column", metavar="TITLE", help="values: the column (default: the first of numbers)"
    )
    command.add_argument("--decimal", choices=("point", "comma"), help="values: the file's decimal mark")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    model, warm_up = one_model(arguments.model), arguments.warm_up
    top = 0 if arguments.json else sys.maxsize if arguments.all else _TOP
    idle, needed = (_FOR_RUNNING, "without") if arguments.file else (_FOR_FILES, "with")
    if flag := next((each for each in idle if getattr(arguments, each)), None):
        raise ViewerError("usage", f"--{flag.replace('_', '-')} applies only {needed} a FILE. Leave it out.")
    if arguments.file:
        path = Path(arguments.file)
        request = profile_file(
            content=_read(path),
            name=path.name,
            warm_up=warm_up,
            column=arguments.column or "",
            decimal=_MARKS[arguments.decimal],
            top=top,
        )
        try:
            answer = pool.run(model, request)
        except ViewerError as error:
            if error.code == "ambiguous_number":
                error.message += " Add --decimal point or --decimal comma."
            raise
    else:
        query = partial(
            profile_here,
            runs=arguments.runs or 0,
            warm_up=1 if warm_up is None else warm_up,
            optimise=not arguments.no_optimize,
            threads=arguments.threads or 0,
            top=top,
        )
        answer = run_with_inputs(pool, model, query, arguments)
    print_report(answer.decode(), as_json=arguments.json)
    return 0


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ViewerError("unreadable", f"{path} cannot be read: {error.strerror}. Check the path.") from None
