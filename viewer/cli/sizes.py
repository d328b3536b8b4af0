"""`--dim` and `--shape`, for every command in which shapes matter."""

from argparse import ArgumentParser, Namespace

from viewer.queries.variant import Variant, read_variant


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


def sizes_of(arguments: Namespace) -> Variant:
    """Parse the shape overrides that `--dim` and `--shape` give."""
    return read_variant(arguments.dim or (), arguments.shape or ())
