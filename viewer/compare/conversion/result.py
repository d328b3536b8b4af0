"""The result types of `correspond`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from viewer.ir import Node, Value

Verdict = Literal["equal", "rounded", "scaled", "reordered", "differs", "unknown"]


@dataclass(eq=False)
class Match:
    """Nodes of the source, and the nodes that they became. Each list is in execution order."""

    source: list[Node]
    converted: list[Node]
    by_position: bool = False
    """True if the operators differ, and only the values that enter and leave them correspond."""


class Unmatched(NamedTuple):
    node: Node
    role: Literal["computes", "moves", "static"]
    """Whether the node computes on data, only moves, pads or casts it, or computes shapes and constants."""
    operator: str = ""
    """Set if only this operator of a fused node has no counterpart."""
    near: Node | None = None
    """The node of the other model that is next to the place, if one is known."""


class ValuePair(NamedTuple):
    """Two values that hold the same result if the conversion is right."""

    source: Value
    converted: Value
    axes: tuple[int, ...] | None
    """`numpy.transpose(converted, axes)` has the source's layout. None if no permutation is known to."""


class WeightPair(NamedTuple):
    """Stored tensors that play the same part. There are several where one was folded into another."""

    source: tuple[Value, ...]
    converted: tuple[Value, ...]
    source_node: Node
    converted_node: Node
    source_type: str
    converted_type: str
    verdict: Verdict
    """After layout and folding are undone.

    "scaled" means that `factor` moved into the weight from the nodes before it. "reordered" means equal
    numbers in an unexplained order.
    """
    max_difference: float | None = None
    problem: str = ""
    """Why the verdict is "unknown"."""
    factor: float | None = None
    """Set if the converted weight is the source's times one number."""


class Mismatch(NamedTuple):
    """A difference between matched nodes that a conversion does not explain."""

    source: Node | Value
    converted: Node | Value
    what: str
    """An attribute's name, "inputs" or "shape"."""
    before: str = ""
    after: str = ""


@dataclass(eq=False, repr=False)
class Correspondence:
    matches: list[Match] = field(default_factory=list)
    only_source: list[Unmatched] = field(default_factory=list)
    only_converted: list[Unmatched] = field(default_factory=list)
    inputs: list[ValuePair] = field(default_factory=list)
    outputs: list[ValuePair] = field(default_factory=list)
    values: list[ValuePair] = field(default_factory=list)
    """The results of matched nodes, in the source's execution order."""
    weights: list[WeightPair] = field(default_factory=list)
    weights_unpaired: list[Value] = field(default_factory=list)
    """The source's weights that are in no pair, and so were not compared."""
    mismatches: list[Mismatch] = field(default_factory=list)
