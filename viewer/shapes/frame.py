"""The results of the walk. They refer to nodes and values by index, so another process can load them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from viewer.ir import CallStack, Dim, Node, ValueType
from viewer.shapes.conditions import Conditions

Reason = Literal["data", "operator", "failure", "input"]


class UnknownSince(NamedTuple):
    """The node at which a size became unknown, and the reason."""

    node: Node | None
    """None when the reason is "input": the model's input does not give the size."""
    calls: CallStack
    reason: Reason


class Failure(NamedTuple):
    """A node whose operands do not fit."""

    node: Node
    calls: CallStack
    message: str


class Cause(NamedTuple):
    path: tuple[int, ...]
    """The indexes of the calls below this frame, then of the node. Empty if an input is the cause."""
    reason: Reason
    slot: int = 0
    """The position of the input that is the cause, if `path` is empty."""


@dataclass(slots=True)
class Frame:
    """The results for the main graph or for one function call, including its subgraphs."""

    types: dict[int, ValueType | None] = field(default_factory=dict)
    contents: dict[int, tuple[Dim, ...]] = field(default_factory=dict)
    causes: dict[int, Cause] = field(default_factory=dict)
    conflicts: list[int] = field(default_factory=list)
    failures: list[tuple[tuple[int, ...], str]] = field(default_factory=list)
    callees: dict[int, Frame] = field(default_factory=dict)
    conditions: dict[int, Conditions] = field(default_factory=dict)
    """For each node, the conditions that its output formulas assume, including those of its bodies."""
    runs: dict[int, Dim] = field(default_factory=dict)
    """For each subgraph, how many times it runs in one run of its node."""
