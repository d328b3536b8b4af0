"""Evaluate shape arithmetic after onnx's inference, to find the elements of small integer tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from viewer.ir import Dim, Node, Value
from viewer.ir.constants import constant_tensor
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.shapes.scope import ScopeTypes

Vector = tuple[Dim, ...]

_LIMITS = {"int64": 2**63, "int32": 2**31}
_KEEPING = frozenset({"Identity", "Cast", "Unsqueeze", "Squeeze", "Reshape"})
_ARITHMETIC = frozenset({"Add", "Sub", "Mul", "Div"})
_COMPUTED = _KEEPING | _ARITHMETIC | {"Gather", "Concat", "Slice"}


class Contents:
    def __init__(self, types: ScopeTypes) -> None:
        self._types = types
        self._known: dict[Value, Vector | None] = {}

    def of(self, value: Value) -> Vector | None:
        """Return a value's elements, or None if no element is known."""
        known = self._known
        stack = [(value, False)]
        while stack:
            current, is_ready = stack.pop()
            if is_ready:
                known[current] = self._evaluate(current)
            elif current not in known:
                known[current] = None
                if self._is_small_vector(current):
                    stack.append((current, True))
                    node = current.producer
                    if node is not None and node.op_type in _COMPUTED:
                        stack += [(operand, False) for operand in node.inputs if operand]
        found = known[value]
        return None if found and all(element is None for element in found) else found

    def _is_small_vector(self, value: Value) -> bool:
        known = self._types.of(value)
        if known is None or known.dtype not in _LIMITS or known.shape is None:
            return False
        length = known.shape[0] if known.shape else 1
        return len(known.shape) <= 1 and (not isinstance(length, int) or length <= FEW_ELEMENTS)

    def _evaluate(self, value: Value) -> Vector | None:
        known = self._types.of(value)
        assert known is not None
        assert known.shape is not None
        elements = self._compute(value)
        if elements is None or len(elements) > FEW_ELEMENTS:
            length = known.shape[0] if known.shape else 1
            return (None,) * length if isinstance(length, int) else None
        limit = _LIMITS[known.dtype or ""]
        return tuple(None if isinstance(e, int) and not -limit <= e < limit else e for e in elements)

    def _compute(self, value: Value) -> Sequence[Any] | None:
        tensor = self._types.arguments.constants.get(value) or constant_tensor(value, defaults="fixed_shape")
        if tensor is not None:
            return tensor.elements()
        node = value.producer
        if node is None or node.domain or node.function:
            return None
        if node.op_type == "Constant":
            held = node.attributes[0].value if node.attributes else None
            return [held] if isinstance(held, int) else held if isinstance(held, list) else None
        if not node.inputs or node.inputs[0] is None:
            return None
        if any(attribute.reference for attribute in node.attributes):
            return None
        if node.op_type == "Shape":
            measured = self._types.of(node.inputs[0])
            if measured is None or measured.shape is None:
                return None
            start, end = node.setting("start", 0), node.setting("end", len(measured.shape))
            return measured.shape[start:end] if _are_numbers([start, end]) else None
        if node.op_type not in _COMPUTED:
            return None
        return _apply(node, [self._known.get(each) if each else () for each in node.inputs])


def _apply(node: Node, operands: list[Vector | None]) -> Sequence[Dim] | None:
    if node.op_type in _KEEPING:
        return operands[0]
    vectors = [operand for operand in operands if operand is not None]
    if len(vectors) < len(operands):
        return None
    if node.op_type == "Concat":
        return [element for vector in vectors for element in vector]
    if node.op_type == "Slice":
        return _slice(node, vectors)
    if len(vectors) != 2:
        return None
    first, second = vectors
    if node.op_type == "Gather":
        size = len(first)
        return [first[i] if isinstance(i, int) and -size <= i < size else None for i in second]
    if len(first) != len(second) and 1 not in (len(first), len(second)):
        return None
    left = first * len(second) if len(first) == 1 else first
    right = second * len(first) if len(second) == 1 else second
    return [_arithmetic(node.op_type, a, b) for a, b in zip(left, right, strict=True)]


def _slice(node: Node, vectors: list[Vector]) -> Vector | None:
    steps: Vector
    if len(vectors) == 1:
        starts, ends, steps = node.setting("starts", ()), node.setting("ends", ()), ()
    else:
        starts, ends, _, steps = [*vectors[1:], (), (), ()][:4]
    if not isinstance(starts, Sequence) or not isinstance(ends, Sequence):
        return None
    bounds: list[Any] = [*starts, *ends, *(steps or (1,))]
    if len(bounds) != 3 or not _are_numbers(bounds) or bounds[2] == 0:
        return None
    start, end, step = bounds
    # Going backwards, ONNX clamps a start before the first element to it; Python gives nothing.
    return vectors[0][max(start, -len(vectors[0])) : end : step]


def _arithmetic(op_type: str, a: Dim, b: Dim) -> Dim:
    if isinstance(a, int) and isinstance(b, int):
        if op_type == "Div":
            return None if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return a + b if op_type == "Add" else a - b if op_type == "Sub" else a * b
    neutral = 0 if op_type in ("Add", "Sub") else 1
    if b == neutral:
        return a
    return b if a == neutral and op_type in ("Add", "Mul") else None


def _are_numbers(items: Sequence[Any]) -> bool:
    return all(isinstance(item, int) for item in items)
