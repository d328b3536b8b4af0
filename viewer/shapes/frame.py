"""What the walk leaves behind: plain data, by index, so that it can travel between processes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from viewer.ir import Calls, Dim, Node, ValueType
from viewer.shapes.conditions import Conditions

Reason = Literal["data", "operator", "failure", "input"]


class Since(NamedTuple):
    """Where a size stopped being known."""

    node: Node | None
    """None when the reason is "input": the model's input does not give the size."""
    calls: Calls
    reason: Reason


class Failure(NamedTuple):
    """A node whose operands do not fit."""

    node: Node
    calls: Calls
    message: str


class Cause(NamedTuple):
    path: tuple[int, ...]
    """The calls below this frame, then the node. Empty when the size came in through an input."""
    reason: Reason
    slot: int = 0
    """That input."""


@dataclass(slots=True)
class Frame:
    """The main graph or one call of a function, with the graphs nested there."""

    types: dict[int, ValueType | None] = field(default_factory=dict)
    contents: dict[int, tuple[Dim, ...]] = field(default_factory=dict)
    causes: dict[int, Cause] = field(default_factory=dict)
    conflicts: list[int] = field(default_factory=list)
    failures: list[tuple[tuple[int, ...], str]] = field(default_factory=list)
    callees: dict[int, Frame] = field(default_factory=dict)
    conditions: dict[int, Conditions] = field(default_factory=dict)
    """For each node, what its results' formulas assume, in its bodies too."""
    runs: dict[int, Dim] = field(default_factory=dict)
    """For each nested graph, how often it runs when its node does."""
