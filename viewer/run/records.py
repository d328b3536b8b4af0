"""The records that describe a run. static/js/run/types.js declares the same types for the page."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class PartLink(Struct):
    key: str
    name: str
    op_type: str = ""


Element = bool | int | float | str
"""A NaN, an infinity and an integer beyond 2^53 are strings."""


class Contents(Struct):
    """The elements of an output.

    A row is the last axis of a tensor, one element of a vector, or one item of a sequence.
    """

    labels: list[str]
    """The title of each column: a map's keys or a classifier's labels. It is empty if there are none."""
    rows: list[list[Element]]
    total_rows: int
    """The number of rows that the output has. `rows` holds the first of them."""
    omitted_labels: int = 0
    """The number of a map's keys that were left out. Those with the largest values are kept."""


class Cache(Struct):
    """The names of the inputs and outputs that form a KV cache."""

    inputs: list[str]
    outputs: list[str]


class Seen(Struct):
    """The type and statistics of one value of the main graph."""

    key: str
    name: str
    node: PartLink | None
    """The producer, or None for an input."""
    kind: str
    dtype: str | None
    shape: list[int] | None
    type: str
    min: float | int | str | None = None
    max: float | int | str | None = None
    """`min` and `max` cover only the finite elements. An integer beyond 2^53 is a string."""
    mean: float | None = None
    nans: int = 0
    infinities: int = 0
    negative_infinities: int = 0
    """These are also counted in `infinities`."""
    checksum: int = 0


class Operand(Struct):
    key: str
    name: str
    type: str
    holds: str
    """The elements as text if they are few, or else their range."""


class Event(Struct):
    """A failure, NaN or infinity at a node."""

    node: PartLink | None
    value: PartLink | None
    message: str
    inputs: list[Operand]
    inner: PartLink | None = None
    """The node inside a subgraph that the runtime reports as the cause."""
    guessed_dims: dict[str, int] = {}
    """For a failure that other inputs may avoid, the sizes that were guessed."""


class Fed(Struct):
    name: str
    type: str
    origin: str
    is_generated: bool = True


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
    """The first NaN and the first infinity that reach an output or come before a failure.

    A mask does not count.
    """
    masks: list[Event]
    """The places that produce an infinity which looks deliberate, as in an attention mask."""
    values: list[Seen]
    discarded: list[Event] = []
    """The places that produce a NaN or an infinity which reaches no output."""
    notes: list[str] = []
    contents: dict[str, Contents] = {}
    """The elements of the small outputs, by name."""
    cache: Cache | None = None


class Divergence(Struct):
    """How far a value of the new model is from its match in the old one."""

    key: str
    name: str
    node: PartLink | None
    old_key: str
    old_name: str
    is_output: bool = False
    verdict: Literal["close", "apart", "not_comparable"] = "close"
    note: str = ""
    max_error: float | None = None
    relative_error: float | None = None
    """The norm of the difference, divided by the norm of the old value."""
    cosine: float | None = None
    local_error: float | None = None
    """For an output, the lowest tolerance that its worst element and its worst channel meet."""


class Layer(Struct, omit_defaults=True):
    """A region of the new model between matched values."""

    node: PartLink
    """The node that gives the layer its name."""
    nodes: list[str]
    """The keys of all its nodes."""
    key: str
    name: str
    old_key: str
    old_name: str
    """These four identify the value at which the layer ends, in each model."""
    accumulated_error: float | None
    """The relative error of that value in the run."""
    own_error: float | None = None
    """Its relative error when the layer is fed the old model's values. It is absent if it is not known."""
    note: str = ""
    """What the own error does not include, such as a NaN in only one model."""


class RunComparison(Struct):
    tolerance: float
    first_apart: Divergence | None
    values: list[Divergence]
    outputs: list[Divergence] = []
    """Every output of either model, worst first. If a model lacks the output, its key is empty."""
    verdict: Literal["equal", "different", "incomplete"] = "incomplete"
    """The verdict on the outputs.

    It is "incomplete" if none differs but one was not compared, or if there are no outputs.
    """
    input_set: int = 0
    """The set of inputs that this report shows, from 0."""
    input_sets: int = 1
    """The number of input sets on which the outputs were compared."""
    limits: list[str] = []
    """What the comparison did not cover, as sentences."""
    layers: list[Layer] = []
    """The largest own error is first."""


class RunReport(Run):
    old: Run | None = None
    comparison: RunComparison | None = None

    @property
    def is_clean(self) -> bool:
        runs = filter(None, (self, self.old))
        troubled = any(run.failure or run.first_nan or run.first_infinity for run in runs)
        return not troubled and (not self.comparison or self.comparison.verdict == "equal")
