"""What a run or a profile is asked to do."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.queries.variant import DEFAULT_VARIANT, Variant

InputFiles = tuple[tuple[str, str, str], ...]
"""For each file: its path, the name to show, and the input that it is for, which may be empty."""


class RunRequest(NamedTuple):
    """It goes from the command or the page to the worker, and a run's folder keeps it.

    It is marshalled, so each field after `variant` holds only numbers, text and plain tuples.
    """

    variant: Variant = DEFAULT_VARIANT
    seed: int = 0
    files: InputFiles = ()
    runtime: str = ""
    """The runtime of the model. If it is empty, the format's own runtime is used."""
    against_runtime: str = ""
    """The runtime of the old model. Without an old model, the model is compared with itself in it."""
    saved: int | None = None
    """The index of the file in `files` that holds values to compare with."""
    sample: tuple[int, int] = (0, 1)
    """If `files` is one sample of many, its number from 0 and the number of samples."""
    iterations: tuple[tuple[str, int], ...] = ()
    """The iteration to observe, by a loop's name or key. The empty name stands for every loop."""
    preprocess: tuple[str, ...] = ()
    """The `KEY=VALUE` options for images and WAV files."""


def parse_iterations(texts: Iterable[str]) -> tuple[tuple[str, int], ...]:
    """Parse choices of the form `N` or `LOOP=N`."""
    found = []
    for text in texts:
        name, _, number = text.rpartition("=")
        if not re.fullmatch(r"-?[0-9]{1,18}", number):
            raise ViewerError(
                "usage", f"{text[:80]!r} is not an iteration. Give N or LOOP=N, from 0, or -1 for the last."
            )
        found.append((name, int(number)))
    return tuple(found)
