"""The report of `viewer precision`. static/js/precision/types.js declares the same types for the page."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from viewer.run.records import Fed

Precision = Literal["float16", "int8", "int4"]


class Layer(Struct):
    name: str
    op_type: str
    error: float | None
    """None if it cannot be measured. `note` then says why."""
    key: str
    note: str = ""


class OutOfRange(Struct):
    """A tensor with elements that float16 cannot hold. The counts are totals over all samples."""

    name: str
    key: str
    kind: Literal["activation", "weight", "mask"]
    elements: int = 0
    nonzero: int = 0
    overflowing: int = 0
    vanishing: int = 0
    largest: float = 0
    """The largest finite magnitude."""


class Check(Struct):
    """The result of a real conversion and run."""

    error: float | None
    """The error of the worst output on the worst sample, or None if it cannot be measured."""
    mean_error: float | None = None
    overflows: list[str] = []
    """The values that became infinite or NaN, in the order of the run. Only float16 is checked for them."""
    problem: str = ""

    def meets(self, tolerance: float) -> bool:
        return self.error is not None and self.error <= tolerance and not self.overflows


class PrecisionReport(Struct):
    to: Precision
    tolerance: float
    tolerance_met: bool
    verdict: str
    layers: list[Layer]
    exclude: list[str]
    check: Check
    overflow: list[OutOfRange]
    vanish: list[OutOfRange]
    conversion: str
    """The call that takes `exclude`."""
    samples: int
    inputs: list[Fed]
    notes: list[str]
