"""`--dim` and `--shape`, for every command in which shapes matter."""

from argparse import ArgumentParser, Namespace

from viewer.workers.sizes import PlainSizes, read_sizes


def add_size_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "--dim", action="append", metavar="NAME=N", help="give a symbol a size, as in batch=1; repeats"
    )
    command.add_argument(
        "--shape",
        action="append",
        metavar="INPUT=DIMS",
        help="replace an input's dims, as in image=1,3,224,224; repeats",
    )


def sizes_of(arguments: Namespace) -> PlainSizes:
    """To pass to a job, which gets its shapes from `Session.shapes_for`."""
    return read_sizes(arguments.dim or (), arguments.shape or ())
