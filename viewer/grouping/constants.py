"""Reads what a model stores, with no inference."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.ir import Element, Tensor, Value

_LITERALS = frozenset({"value_float", "value_floats", "value_int", "value_ints"})
_LONGEST_CHAIN = 4


def stored_tensor(value: Value) -> Tensor | None:
    node = value.producer
    if node is None:
        return value.initializer
    if (
        node.op_type == "Constant"
        and node.attributes
        and isinstance(held := node.attributes[0].value, Tensor)
    ):
        return held
    return None


def stored_elements(value: Value | None) -> Sequence[Element] | None:
    """Those of a small constant, seen through copies of it."""
    for _ in range(_LONGEST_CHAIN):
        if value is None:
            break
        if (tensor := stored_tensor(value)) is not None:
            return tensor.elements()
        node = value.producer
        if node is None or node.domain:
            break
        if node.op_type == "Constant" and node.attributes and node.attributes[0].name in _LITERALS:
            held = node.attributes[0].value
            return [held] if isinstance(held, int | float) else held
        value = node.inputs[0] if node.op_type in ("Identity", "CastLike") and node.inputs else None
    return None


def stored_number(value: Value | None) -> float | None:
    elements = stored_elements(value)
    return elements[0] if elements and len(elements) == 1 and isinstance(elements[0], int | float) else None
