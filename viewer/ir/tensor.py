"""The description of a stored tensor, without its data."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

Element = bool | int | float | complex | str

FEW_ELEMENTS = 64

LEFT_OUT = "Left out of this link."
"""In a stripped copy, this text is a removed tensor's `problem` and a blanked attribute's `doc`."""
LEFT_OUT_LOCATION = "#not-shared"


@dataclass(frozen=True, slots=True)
class Storage:
    """The location of a tensor's bytes."""

    kind: Literal["inside", "external", "empty"] = "inside"
    location: str = ""
    """An external file's name, as the model gives it."""
    offset: int | None = None
    length: int | None = None
    problem: str = ""
    """Why the bytes cannot be read; empty when they can."""


@dataclass(eq=False, slots=True)
class Tensor:
    name: str
    dtype: str | None
    shape: tuple[int, ...]
    nbytes: int | None
    storage: Storage
    elements: Callable[[], list[Element] | None]
    """The flat elements when there are at most FEW_ELEMENTS and they can be read.

    A float is the shortest decimal that rounds to the stored number: 1e-05, not 9.999999747e-06.
    """
    stored_count: int | None = None
    """For a sparse tensor, how many elements are stored; None for a dense one."""
    doc: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    sample: Callable[[Sequence[int]], list[bytes]] | None = None
    """For a matrix, reads the bytes of the elements at some flat indices. It gives none if it cannot."""

    @property
    def count(self) -> int:
        return math.prod(self.shape)
