"""What a run or a profile is asked to do."""

from typing import NamedTuple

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
