"""A node as a counting rule sees it: sizes as numbers, with a function's arguments filled in."""

from __future__ import annotations

import math
from typing import Any

from viewer.cost.sizes import Measure
from viewer.cost.unknown import MALFORMED, UnknownError, Why
from viewer.ir import Calls, Node, Value


class Operands:
    """Each question raises UnknownError when it has no answer."""

    def __init__(self, measure: Measure, node: Node, calls: Calls) -> None:
        self._measure, self._node, self._calls = measure, node, calls

    def has(self, slot: int) -> bool:
        """A function's input that the call leaves out is absent."""
        value = _at(self._node.inputs, slot)
        for call in reversed(self._calls):
            if value is None or call.function is None or value not in call.function.inputs:
                break
            value = _at(call.inputs, call.function.inputs.index(value))
        return value is not None

    def rank(self, slot: int) -> int:
        return len(self._measure.shape(self._input(slot), self._calls))

    def dims(self, slot: int) -> list[int]:
        return self._dims(self._input(slot))

    def size(self, slot: int) -> int:
        return math.prod(self.dims(slot))

    def result(self) -> list[int]:
        return self._dims(_required(_at(self._node.outputs, 0)))

    def scalar(self, slot: int) -> int:
        value = self._input(slot)
        contents = self._measure.shapes.contents(value, self._calls)
        return self._measure.numbers(contents or [None], value, self._calls)[0]

    def attribute(self, name: str, default: Any = None) -> Any:
        found = self._node.attribute(name)
        for call in reversed(self._calls):
            if found is None or not found.reference:
                break
            defaults = call.function.parameters if call.function else {}
            found = call.attribute(found.reference) or defaults.get(found.reference)
        return default if found is None or found.value is None else found.value

    def count(self, name: str) -> int:
        """An attribute that must be a number above zero."""
        number = self.attribute(name)
        if not isinstance(number, int) or number <= 0:
            raise UnknownError(Why(MALFORMED))
        return number

    def _input(self, slot: int) -> Value:
        return _required(_at(self._node.inputs, slot))

    def _dims(self, value: Value) -> list[int]:
        return self._measure.numbers(self._measure.shape(value, self._calls), value, self._calls)


def _at(values: list[Value | None], slot: int) -> Value | None:
    return values[slot] if slot < len(values) else None


def _required(value: Value | None) -> Value:
    if value is None:
        raise UnknownError(Why(MALFORMED))
    return value
