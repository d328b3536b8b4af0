"""The input flags and progress reports that `viewer run` and `viewer profile` share."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from viewer.cli import progress
from viewer.cli.arguments import number_type
from viewer.cli.models import add_size_flags, sizes_of
from viewer.queries.query import Request
from viewer.queries.run_request import RunRequest, parse_iterations
from viewer.scratch import scratch_folder
from viewer.workers.pool import ModelRef, Pool
from viewer.workers.tasks import Task

_SEED = number_type(int, re.compile("[0-9]{1,18}").fullmatch, "a whole number from 0")
TOLERANCE = number_type(float, lambda text: 0 <= float(text) < math.inf, "a number from 0, such as 1e-3")


def add_input_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "-i",
        "--input",
        action="append",
        type=_input_file,
        metavar="[NAME=]FILE",
        help="a .npy, .npz, tensor .pb, CSV, image or WAV file, or a folder of samples; repeats. "
        "Other inputs are generated",
    )
    command.add_argument(
        "--preprocess",
        action="append",
        metavar="KEY=VALUE",
        help="how to read an image (layout, size, resize, crop, filter, channels, scale, mean, std) "
        "or a WAV file (rate, scale, normalize); repeats",
    )
    command.add_argument(
        "--seed", type=_SEED, default=0, metavar="N", help="for generated inputs (default: 0)"
    )
    add_size_flags(command)


def saved_values(flags: Namespace) -> Path | None:
    """Return the file of `--against` if it holds values, and not a model."""
    name = str(getattr(flags, "against", None) or "")
    return Path(name).expanduser().absolute() if name.lower().endswith(".npz") else None


def run_request(flags: Namespace) -> RunRequest:
    files, saved = tuple(flags.input or ()), saved_values(flags)
    return RunRequest(
        variant=sizes_of(flags),
        seed=flags.seed,
        iterations=parse_iterations(getattr(flags, "iteration", None) or ()),
        preprocess=tuple(each for text in flags.preprocess or () for each in text.split()),
        files=(*files, (str(saved), saved.name, "")) if saved else files,
        saved=len(files) if saved else None,
        runtime=getattr(flags, "runtime", None) or "",
        against_runtime=getattr(flags, "against_runtime", None) or "",
    )


def run_with_inputs(
    pool: Pool, target: ModelRef, query: Callable[..., Request[object]], flags: Namespace
) -> bytes:
    """Run a task, which Ctrl+C cancels. `query` gets `folder` and `request`."""
    with scratch_folder() as folder:
        task, request = Task(folder), query(folder=str(folder), request=run_request(flags))

        def watch() -> None:
            state = task.progress()
            progress.report(state["doing"], state["progress"])

        return pool.run_alone(target, request, watch=watch)


def _input_file(text: str) -> tuple[str, str, str]:
    """Parse `[NAME=]FILE`. Both parts may hold "=", so FILE is the longest suffix that names a file."""
    starts = [0, *(at + 1 for at, letter in enumerate(text) if letter == "=")]
    for start in starts:
        try:
            path = Path(text[start:]).expanduser()
            if path.is_file() or (text[start:] and path.is_dir()):
                name = path.name if path.is_file() else path.resolve().name
                return str(path.absolute()), name, text[: max(start - 1, 0)]
        except (OSError, RuntimeError):
            continue
    raise ArgumentTypeError(f"{text[starts[-1] :]} is not a file or a folder")
