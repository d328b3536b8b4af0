"""Generated symbols: the names that inference gives to sizes that the file does not name."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from viewer.ir import CallStack, Dim, Model, Node, Value

SymbolReason = Literal["input", "data", "branches", "loop"]

INPUT_PREFIX, DATA_PREFIX = "n", "d"
_WORD = re.compile(r"\w+")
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
    axis: int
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


def words_in(dim: Dim) -> list[str]:
    """Split a dim into words. Each generated symbol in it is one of them."""
    return _WORD.findall(dim) if isinstance(dim, str) else []


def unused_names(model: Model, prefix: str) -> Iterator[str]:
    """Yield the names `prefix`0, `prefix`1 and so on, except those that the file uses for a dim or input."""
    taken = {value.name for value in model.main.inputs}
    for known in {value.declared for value in model.values}:
        while known is not None:
            taken.update(word for dim in known.shape or () for word in words_in(dim))
            known = known.element
    yield from (name for number in itertools.count() if (name := f"{prefix}{number}") not in taken)
