"""The view of a node that a counting rule gets: numeric sizes, with function arguments resolved."""

from __future__ import annotations

import math
from typing import Any

from viewer.cost.sizes import SizeResolver
from viewer.cost.unknown import MALFORMED, UnknownCause, UnknownError
from viewer.ir import CallStack, Node, NodeInstance, Value


class Operands:
    """A node's inputs and attributes. A method raises UnknownError if its result is not known."""

    def __init__(self, measure: SizeResolver, node: Node, calls: CallStack) -> None:
        self._measure, self._node, self._calls = measure, node, calls
        self._instance = NodeInstance(node, calls)

    def has(self, slot: int) -> bool:
        return self._instance.has_input(slot)

    def rank(self, slot: int) -> int:
        return len(self._measure.shape(self._input(slot), self._calls))

    def dims(self, slot: int) -> list[int]:
        return self._dims(self._input(slot))

    def size(self, slot: int) -> int:
        return math.prod(self.dims(slot))

    def result(self) -> list[int]:
        return self._dims(_required(next(iter(self._node.outputs), None)))

    def scalar(self, slot: int) -> int:
        value = self._input(slot)
        contents = self._measure.shapes.contents(value, self._calls)
        return self._measure.numbers(contents or [None], value, self._calls)[0]

    def attribute(self, name: str, default: Any = None) -> Any:
        found = self._instance.attribute(name)
        return default if found is None or found.value is None else found.value

    def count(self, name: str) -> int:
        """Return an attribute that must be a positive integer."""
        number = self.attribute(name)
        if not isinstance(number, int) or number <= 0:
            raise UnknownError(UnknownCause(MALFORMED))
        return number

    def _input(self, slot: int) -> Value:
        return _required(self._node.input(slot))

    def _dims(self, value: Value) -> list[int]:
        return self._measure.numbers(self._measure.shape(value, self._calls), value, self._calls)


def _required(value: Value | None) -> Value:
    if value is None:
        raise UnknownError(UnknownCause(MALFORMED))
    return value
