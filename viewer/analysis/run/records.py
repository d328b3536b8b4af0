"""What is kept of a run. static/js/run/types.js is the other side."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class Place(Struct):
    key: str
    name: str
    op_type: str = ""


class Seen(Struct):
    """A value of the main graph."""

    key: str
    name: str
    node: Place | None
    """None for an input."""
    kind: str
    dtype: str | None
    shape: list[int] | None
    type: str
    min: float | int | str | None = None
    max: float | int | str | None = None
    """Of the finite elements. An integer beyond 2^53 is a string."""
    mean: float | None = None
    nans: int = 0
    infinities: int = 0
    negative_infinities: int = 0
    """Those among `infinities`."""
    checksum: int = 0


class Operand(Struct):
    key: str
    name: str
    type: str
    holds: str
    """Its elements if they are few, else their range."""


class Event(Struct):
    """Something that happened at a node."""

    node: Place | None
    value: Place | None
    message: str
    inputs: list[Operand]
    inner: Place | None = None
    """The node in its subgraphs that the runtime blames."""


class Fed(Struct):
    name: str
    type: str
    origin: str


class Run(Struct):
    model: str
    runtime: str
    seed: int
    chosen_dims: dict[str, int]
    inputs: list[Fed]
    outputs: list[Seen]
    nodes: int
    nodes_run: int
    failure: Event | None
    first_nan: Event | None
    first_infinity: Event | None
    """The first that does not look deliberate."""
    masks: list[Event]
    """Where an infinity enters that looks deliberate."""
    values: list[Seen]


class Gap(Struct):
    """How far a value of the new model is from its match in the old one."""

    key: str
    name: str
    node: Place | None
    old_key: str
    old_name: str
    is_output: bool = False
    verdict: Literal["close", "apart", "not_comparable"] = "close"
    note: str = ""
    max_error: float | None = None
    relative_error: float | None = None
    """The norm of the difference over the norm of the old value."""
    cosine: float | None = None


class Gaps(Struct):
    tolerance: float
    first_apart: Gap | None
    values: list[Gap]


class Report(Run):
    old: Run | None = None
    comparison: Gaps | None = None

    @property
    def is_clean(self) -> bool:
        runs = filter(None, (self, self.old))
        troubled = any(run.failure or run.first_nan or run.first_infinity for run in runs)
        return not troubled and not (self.comparison and self.comparison.first_apart)
