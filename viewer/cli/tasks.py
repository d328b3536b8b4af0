"""What the commands that run a model share: the flags for its inputs, and progress on the terminal."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from viewer.cli.sizes import add_size_flags, sizes_of
from viewer.workers.pool import Argument, ModelRef, Pool


def add_input_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "-i",
        "--input",
        action="append",
        type=_input_file,
        metavar="[NAME=]FILE",
        help="a .npy, .npz or tensor .pb file; repeats. Other inputs are made up",
    )
    command.add_argument("--seed", type=_seed, default=0, metavar="N", help="for made-up inputs (default: 0)")
    add_size_flags(command)


def run_with_inputs(pool: Pool, target: ModelRef, job: str, flags: Namespace, *arguments: Argument) -> bytes:
    """Runs `job(session, folder, sizes, seed, files, *arguments)`. Ctrl+C cancels it."""
    from viewer.scratch import scratch_folder
    from viewer.workers.tasks import Task

    def show(line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{line[:70]:70}\r", end="", file=sys.stderr, flush=True)

    with scratch_folder() as folder:
        task, inputs = Task(folder), (sizes_of(flags), flags.seed, tuple(flags.input or ()))
        try:
            return task.run(
                pool,
                target,
                job,
                *inputs,
                *arguments,
                watch=lambda: show("{progress:4.0%} {doing}".format(**task.progress())),
            )
        finally:
            show("")


def _input_file(text: str) -> tuple[str, str, str]:
    """Both a name and a path may hold "=", so the file is the longest ending that exists."""
    starts = [0, *(at + 1 for at, letter in enumerate(text) if letter == "=")]
    for start in starts:
        try:
            if (path := Path(text[start:]).expanduser()).is_file():
                return str(path.absolute()), path.name, text[: max(start - 1, 0)]
        except (OSError, RuntimeError):
            continue
    raise ArgumentTypeError(f"{text[starts[-1] :]} is not a file")


def _seed(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)
