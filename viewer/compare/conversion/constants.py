"""Reads the real numbers of a constant operand, through the nodes that decompress or rearrange it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from viewer.compare.conversion.steps import ARITHMETIC, COPIES, RESHAPES, Side
from viewer.errors import ViewerError
from viewer.heartbeat import send_heartbeat
from viewer.ir import Keys, Node, Tensor, Value
from viewer.ir.constants import literal_tensor
from viewer.tensors.elements import Array, finish
from viewer.tensors.keys import held_by
from viewer.tensors.view import stored_view

_MOST_ELEMENTS = 1 << 28
_DEEPEST = 8
_ROUNDING = {"float16": 2.0**-10, "bfloat16": 2.0**-7}
_FUNCTIONS: dict[str, Any] = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}


class Unreadable(Exception):
    """The numbers are not available. The message says why, as a sentence."""


@dataclass(frozen=True)
class Numbers:
    array: Array
    relative: float = 0
    """The relative error that the stored type allows."""
    absolute: float = 0
    """The absolute error that quantisation, or arithmetic in the converter, allows."""
    is_integer: bool = False

    def combined(self, operator: str, other: Numbers) -> Numbers:
        """Apply an arithmetic operator, and widen the error that is allowed."""
        if not other.is_integer and (other.array == (operator in ("Mul", "Div"))).all():
            return self
        array = _FUNCTIONS[operator](self.array, other.array)
        relative, absolute = self.relative + other.relative + 1e-6, self.absolute + other.absolute
        if self.is_integer and operator == "Mul":
            return Numbers(array, relative, _largest(other.array) * 0.51)
        if operator == "Mul":
            absolute = self.absolute * _largest(other.array) + other.absolute * _largest(self.array)
        elif operator == "Div":
            absolute = self.absolute * _largest(1 / other.array)
        elif not self.is_integer:
            absolute += relative * max(_largest(self.array), _largest(other.array))
        return Numbers(array, relative, absolute, self.is_integer and other.is_integer)


def _largest(array: Array) -> float:
    return float(np.abs(array).max(initial=0))


class Constants:
    def __init__(self, side: Side, is_reading: bool) -> None:
        self.side, self._is_reading = side, is_reading

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self.side.model)

    def stored(self, value: Value) -> Value | None:
        """Find the stored tensor that an operand is made from."""
        for _ in range(_DEEPEST):
            value = self.side.passed.get(value, value)
            if held_by(value) is not None:
                return value
            node = value.producer
            if node is None or not self._operator(node) or (first := node.input(0)) is None:
                break
            value = first
        return None

    def stored_type(self, value: Value) -> tuple[str, tuple[int, ...]]:
        """Return the element type and shape that are stored for an operand, or ("", ())."""
        stored = self.stored(value)
        held = held_by(stored) if stored else None
        if held is None:
            return "", ()
        return (held.dtype or "", held.shape) if isinstance(held, Tensor) else literal_tensor(held)[:2]

    def is_real(self, value: Value) -> bool:
        """Tell whether an operand holds real numbers, and not a shape, axes or indices."""
        known = self.side.shapes.of(value)
        dtype = (known and known.dtype) or self.stored_type(value)[0]
        is_matrix = len(self.stored_type(value)[1]) > 1
        if dtype in ("int8", "uint8") and is_matrix:
            return True
        return "float" in dtype or self.side.dialect.quantisation(value) is not None

    def read(self, value: Value | None, depth: int = 0) -> Numbers:
        value = value and self.side.passed.get(value, value)
        if value is not None and held_by(value) is not None:
            return self._read_stored(value)
        node = value.producer if value else None
        if value is None or node is None or depth > _DEEPEST or not (operator := self._operator(node)):
            raise Unreadable("Other nodes compute it.")
        found = self.read(node.input(0), depth + 1)
        if operator in ARITHMETIC:
            return found.combined(operator, self.read(node.input(1), depth + 1))
        if operator == "Transpose":
            axes = self.read(node.input(1), depth + 1).array if node.input(1) else node.setting("perm")
            return replace(found, array=found.array.transpose(None if axes is None else [*map(int, axes)]))
        if operator == "QuantizeLinear":
            raise Unreadable("Other nodes compute it.")
        shape = self.side.shape(value)
        if operator in RESHAPES and shape is not None and all(isinstance(dim, int) for dim in shape):
            return replace(found, array=found.array.reshape([int(dim or 0) for dim in shape]))
        return found

    def _operator(self, node: Node) -> str:
        operator = "Identity" if self.side.dialect.passes_weight(node) else self.side.operator(node)
        is_applied = operator == "Identity" and self._is_quantised(node.input(0))
        # Reading a stored tensor applies the quantisation that the dialect knows for it.
        if self.side.operator(node) in ARITHMETIC and not is_applied:
            return self.side.operator(node)
        return operator if operator in (*COPIES, *RESHAPES, "Transpose") else ""

    def _is_quantised(self, value: Value | None) -> bool:
        while value and value.producer and self.side.dialect.passes_weight(value.producer):
            value = value.producer.input(0)
        dialect = self.side.dialect
        return value is not None and bool(dialect.quantisation(value) or dialect.scale_operands(value))

    def _read_stored(self, value: Value) -> Numbers:
        if not self._is_reading:
            raise Unreadable("The weights were not read.")
        try:
            view = stored_view(self.side.document, self._keys, self._keys.of(value))
            if view.elements.count > _MOST_ELEMENTS:
                raise Unreadable("It is too large to hold in memory.")
            finish(view.prepare())
            elements = view.real or view.elements
            is_wide = elements.dtype in ("float64", "int64", "int32")
            array = np.empty(elements.count, np.float64 if is_wide else np.float32)
            for start, chunk in elements.chunks():
                array[start : start + len(chunk)] = chunk
                send_heartbeat()
        except ViewerError as error:
            raise Unreadable(error.message) from None
        array, relative = array.reshape(elements.shape), _ROUNDING.get(elements.dtype, 0)
        if view.real:
            scale = view.real.scale
            return Numbers(array, relative + 1e-6, _largest(scale.read(0, scale.count)) * 0.51)
        # Numbers below 2**-14 lose further digits in float16.
        return Numbers(array, relative, 2.0**-24 * (elements.dtype == "float16"), "int" in elements.dtype)
