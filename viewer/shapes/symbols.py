"""Generated symbols: the names that inference gives to sizes that the file does not name."""

from __future__ import annotations

from typing import Literal, NamedTuple

from viewer.ir import CallStack, Node, Value

SymbolReason = Literal["input", "data", "branches", "loop"]

_EXPLANATIONS: dict[SymbolReason, str] = {
    "input": "The input does not name this dim.",
    "data": "The size depends on the data.",
    "branches": "The branches of the If give different sizes.",
    "loop": "The size depends on how many times the Loop runs.",
}


class Symbol(NamedTuple):
    """A generated symbol, and where it arises. It has one size throughout a run."""

    name: str
    reason: SymbolReason
    value: Value
    """The first value that has this size."""
    axis: int | None
    """The axis of `value`. None if the size is a number that `value` holds, such as a computed length."""
    calls: CallStack = ()

    @property
    def node(self) -> Node | None:
        """Return the node at which the size arises, or None for an input of the model."""
        return self.value.producer or self.value.graph.parent

    @property
    def is_settable(self) -> bool:
        """Tell whether a shape override can set the symbol. Only an input's dim can be set."""
        return self.reason == "input"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self.reason]
