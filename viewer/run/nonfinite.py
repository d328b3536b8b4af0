"""Finds where NaNs and infinities come from, whether they look deliberate, and which reach an output."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from viewer.ir import Node, Tensor, Value
from viewer.run.arrays import widened
from viewer.run.records import Seen
from viewer.run.stepper import reads
from viewer.tensors.elements import Array

_RANKS = frozenset(("ArgMax", "ArgMin", "TopK"))
_READS_NO_ELEMENTS = frozenset(("Shape", "Size"))
_RESHAPES = frozenset(("Reshape", "Squeeze", "Unsqueeze", "Flatten"))
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Mod", "Neg", "Abs", "Min", "Max", "Clip", "Cast", "Identity")
_LOGIC = ("Not", "And", "Or", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
_ELEMENTWISE = frozenset((*_ARITHMETIC, *_LOGIC))
_ALL = np.array(True)
_CHANGES_SIGN = frozenset(("Neg", "Abs", "Mul", "Div", "Sub", "Pow", "MatMul", "Gemm", "Conv", "Einsum"))
_FLOORS = (-65504.0, -3.3895313892515355e38, -3.4028234663852886e38, -1.7976931348623157e308)
"""The lowest float16, bfloat16, float32 and float64, which exporters use for minus infinity."""
_FILLS = frozenset(
    ("Where", "Expand", "Pad", "Trilu", "Cast", "CastLike", "Identity", "ScatterND", "Min", "Max")
)


def infinity_cause(
    node: Node, made: Seen, computed: list[Seen], stored: list[Seen]
) -> tuple[bool, str] | None:
    """Returns whether an infinity looks deliberate, and its cause, or None if an earlier node made it."""
    is_negative = made.infinities == made.negative_infinities
    if any(each.infinities > each.negative_infinities for each in computed):
        return None
    if any(each.infinities for each in computed) and (is_negative or node.op_type in _CHANGES_SIGN):
        return None
    for each in stored:
        if each.infinities:
            is_single = math.prod(each.shape or ()) == 1
            is_mask = each.infinities == each.negative_infinities and (is_single or each.min == each.max)
            return is_mask or (is_single and node.op_type in _FILLS), f"from the stored {each.name}"
    if _holds_infinity(node):
        return True, "from its own attribute"
    operands = (*computed, *stored)
    has_floor = any(each.min in _FLOORS for each in operands)
    if is_negative and has_floor and node.op_type in ("Add", "Cast", "CastLike"):
        return True, "from the lowest number of a float type"
    return False, "of a new sign" if any(each.infinities for each in operands) else "from finite inputs"


def _holds_infinity(node: Node) -> bool:
    for attribute in node.attributes:
        held = attribute.value
        numbers = held.elements() or () if isinstance(held, Tensor) else [held]
        if any(isinstance(number, float) and math.isinf(number) for number in numbers):
            return True
    return False


class Trail(NamedTuple):
    """What a value takes along when it passes into or out of a body."""

    origins: frozenset[int] = frozenset()
    undefined: Array | None = None


class NanPropagation:
    """Tracks the origins of each value.

    An origin is the number of a place that produced a NaN or an infinity.

    An integer that is cast from a NaN or an infinity is undefined, and so is an index that is chosen among
    NaNs. Such an integer keeps the origin until a Where discards it.
    """

    def __init__(self, elements: Callable[[Value], Any]) -> None:
        """Starts with no origins. `elements` returns the array of an input of the current node."""
        self._elements = elements
        self._origins: dict[Value, frozenset[int]] = {}
        self._undefined: dict[Value, Array] = {}

    def add(self, value: Value, seen: Seen, own: Iterable[int]) -> None:
        """Records a computed value. `own` has the origins that start at this value."""
        node, origins = value.producer, frozenset(own)
        carriers = [each for each in reads(node) if each in self._origins] if node else []
        undefined = self._undefined_in(node, seen) if node and carriers else None
        if undefined is not None and undefined.any():
            self._undefined[value] = undefined
        if seen.nans or seen.infinities or value in self._undefined:
            origins = origins.union(*(self._origins[each] for each in carriers))
        if origins:
            self._origins[value] = origins

    def trail(self, value: Value) -> Trail:
        return Trail(self._origins.get(value, frozenset()), self._undefined.get(value))

    def set_trail(self, value: Value, trail: Trail) -> None:
        self._origins.pop(value, None)
        self._undefined.pop(value, None)
        if trail.origins:
            self._origins[value] = trail.origins
            if trail.undefined is not None:
                self._undefined[value] = trail.undefined

    def origins_of(self, values: Iterable[Value]) -> frozenset[int]:
        return frozenset[int]().union(*(self._origins.get(value, ()) for value in values))

    def _undefined_in(self, node: Node, made: Seen) -> Array | None:
        """Returns a mask of the result's undefined elements, in a shape that broadcasts to the result."""
        first, op_type = node.input(0), node.op_type
        marks = [self._undefined[each] for each in reads(node) if each in self._undefined]
        if first in self._origins and "int" in (made.dtype or ""):
            if op_type in ("Cast", "CastLike"):
                marks.append(~np.isfinite(widened(self._elements(first))))
            elif op_type in _RANKS and np.isnan(widened(self._elements(first))).any():
                return _ALL
        if not marks or op_type in _READS_NO_ELEMENTS:
            return None
        if op_type == "Where" and first:
            condition, *choices = (self._undefined.get(each, ~_ALL) for each in reads(node))
            return np.asarray(condition | np.where(self._elements(first), *choices))
        if op_type in _ELEMENTWISE and not node.domain:
            return np.asarray(reduce(np.logical_or, marks))
        if op_type in _RESHAPES and first in self._undefined and made.shape is not None:
            return np.broadcast_to(marks[0], self._elements(first).shape).reshape(made.shape)
        return _ALL
