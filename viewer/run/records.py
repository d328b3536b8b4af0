"""The records that describe a run. static/js/run/types.js declares the same types for the page."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

ValueVerdict = Literal["close", "apart", "not_comparable"]
Verdict = Literal["equal", "different", "incomplete"]


class PartLink(Struct):
    key: str
    name: str
    op_type: str = ""


class Enclosing(PartLink):
    """An If, a Loop, a Scan or a function call around an inner part."""

    body: str = ""
    """The attribute that holds the subgraph. It is empty for a function call."""
    iteration: int | None = None


class Body(Struct):
    """A branch, loop body or function body of a node that the run reached."""

    key: str
    name: str
    node: PartLink
    path: list[Enclosing]
    ran: bool = True
    iterations: int | None = None
    iteration: int | None = None
    """The iteration that the values are from, counted from 0."""
    note: str = ""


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
    """The type and statistics of one value."""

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
    path: list[Enclosing] = []
    """The nodes around an inner value, outermost first."""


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
    """The inner node that the runtime reports as the cause, if the body could not be observed."""
    guessed_dims: dict[str, int] = {}
    """For a failure that other inputs may avoid, the sizes that were guessed."""
    path: list[Enclosing] = []


class Fed(Struct):
    name: str
    type: str
    origin: str
    is_generated: bool = True


class Score(Struct):
    index: int
    classes: int
    """The length of the vector of scores."""
    score: float | str
    label: str = ""


class Agreement(Struct):
    """How often two batches of scores have their highest score at the same index."""

    rows: int
    agreeing: int
    row: int
    """The first row that disagrees, or else 0. `old` and `new` have its highest scores."""
    old: list[Score]
    new: list[Score]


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
    top: dict[str, list[Score]] = {}
    """The highest scores in the first row of each output that holds scores, by name."""
    bodies: list[Body] = []

    def event_places(self) -> list[PartLink]:
        events = filter(
            None, (self.failure, self.first_nan, self.first_infinity, *self.masks, *self.discarded)
        )
        return [place for event in events for place in (event.node, event.value, event.inner) if place]


class Divergence(Struct):
    """How far a value of the new model is from its match in the old one."""

    key: str
    name: str
    node: PartLink | None
    old_key: str
    old_name: str
    is_output: bool = False
    verdict: ValueVerdict = "close"
    note: str = ""
    max_error: float | None = None
    relative_error: float | None = None
    """The norm of the difference, divided by the norm of the old value."""
    cosine: float | None = None
    local_error: float | None = None
    """For an output, the lowest tolerance that its worst element and its worst channel meet."""
    top1: Agreement | None = None
    path: list[Enclosing] = []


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
    verdict: Verdict = "incomplete"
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


class WholeOutput(Struct):
    name: str
    observed_error: float | None
    """The relative error between the two sides when their values are observed."""
    whole_error: float | None
    """The same when both run whole. With only one side, it is between its whole and its observed run."""
    verdict: ValueVerdict
    note: str
    observed_verdict: ValueVerdict | None = None


class WholeRun(Struct):
    """What the untouched models give, and how far their values could be observed."""

    notes: list[str]
    outputs: list[WholeOutput] = []
    """Worst first. It is empty if no whole run was needed, or none succeeded."""
    gap: str = ""
    """Explains why the whole and the observed run disagree, if they do."""
    not_finite: list[str] = []
    """With only one side, the outputs to which the whole run adds a NaN or an infinity."""


class SampleResult(Struct):
    name: str
    verdict: Verdict | None
    error: float | None
    """The largest relative error of an output."""
    trouble: str
    """Its failure, NaN or infinity, if it has one."""
    top: Score | None


class SampleErrors(Struct):
    """The relative errors of one value, over the `compared` samples in which they could be measured."""

    key: str
    name: str
    node: PartLink | None
    is_output: bool
    compared: int = 0
    apart: int = 0
    mean_error: float | None = None
    worst_error: float | None = None
    worst_sample: str = ""
    note: str = ""
    """Why the worst sample has no error that can be measured."""
    top1_rows: int = 0
    top1_agreeing: int = 0


class SampleRange(Struct):
    """The finite elements of one output in `count` samples. `mean` is the mean of the samples' means."""

    name: str
    min: float
    max: float
    mean: float = 0.0
    count: int = 0


class Samples(Struct):
    shown: str
    """The worst sample. The rest of the report is about it."""
    results: list[SampleResult]
    outputs: list[SampleErrors]
    values: list[SampleErrors]
    ranges: list[SampleRange]


class Saved(Struct):
    """The file of values that the run was compared with."""

    file: str
    unmatched: list[str]


class RunReport(Run):
    old: Run | None = None
    comparison: RunComparison | None = None
    samples: Samples | None = None
    saved: Saved | None = None
    whole: WholeRun | None = None
    is_one_model: bool = False
    """Whether `old` is the same model in another runtime."""

    @property
    def is_clean(self) -> bool:
        runs = filter(None, (self, self.old))
        troubled = any(run.failure or run.first_nan or run.first_infinity for run in runs)
        troubled |= bool(self.whole and self.whole.not_finite)
        troubled |= bool(self.samples and any(each.trouble for each in self.samples.results))
        return not troubled and (not self.comparison or self.comparison.verdict == "equal")
