"""Helpers that follow a graph's edges. Each returns None when given None, so a matcher can chain them.

They look through QDQ pairs, so a quantised model has the patterns of its float form.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from viewer.grouping.folding import stored_elements, stored_tensor
from viewer.grouping.qdq import float_uses, is_operator, unquantised
from viewer.ir import Dim, Element, Node, Value
from viewer.ir.dialect import compressed_form

Match = Sequence[Node | None]
"""The nodes of a pattern, with the output node last. If any item is None, the match failed."""

_HALF_PRECISION = 2e-3
_FLOAT_TYPES = (1, 10, 11, 16)


def sole_operator(node: Node) -> str:
    """Name the standard operator that a node performs, or return "" if it performs none, or several."""
    if not node.domain:
        return node.op_type
    operators = node.onnx_operators if node.graph.dialect else ()
    return operators[0] if len(operators) == 1 else ""


def is_inverse_root(node: Node) -> bool:
    return node.graph.dialect is not None and node.onnx_operators == ("Sqrt", "Reciprocal")


def declared_dims(value: Value | None) -> tuple[Dim, ...]:
    return (value.declared.shape or ()) if value and value.declared else ()


def _declared_dtype(value: Value) -> str:
    return (value.declared.dtype or "") if value.declared else ""


def producer_of(value: Value | None, *operators: str) -> Node | None:
    node = value and value.producer
    return node if node and sole_operator(node) in operators else None


def operand(node: Node | None, slot: int = 0) -> Value | None:
    return unquantised(node.input(slot)) if node else None


def operands(node: Node) -> list[Value | None]:
    return list(map(unquantised, node.inputs))


def result(node: Node | None, slot: int = 0) -> Value | None:
    return node.outputs[slot] if node and slot < len(node.outputs) else None


def sole_consumer(node: Node | None, *operators: str) -> Node | None:
    """Return the only consumer of a node's output if it is one of `operators`. Shape nodes are ignored."""
    value = result(node)
    found = [use.node for use in float_uses(value) if use.node.onnx_type != "Shape"] if value else []
    return found[0] if len(found) == 1 and sole_operator(found[0]) in operators else None


def other(node: Node | None, value: Value | None) -> Value | None:
    """Return the other input of a node with two inputs."""
    if node is None or value is None or len(node.inputs) != 2 or value not in operands(node):
        return None
    return operand(node, int(operand(node) is value))


def number(value: Value | None) -> float | None:
    if value and (node := value.producer) and is_operator(node, "DequantizeLinear"):
        stored, scale = (stored_elements(node.input(slot)) or () for slot in (0, 1))
        match [*stored, *scale, *((stored_elements(node.input(2)) or ()) if node.input(2) else [0])]:
            case [int(level), float(step), int(zero_point)] if len(stored) == len(scale):
                return (level - zero_point) * step
        return None
    if value and value.producer and value.producer.domain and sole_operator(value.producer) == "Cast":
        value = compressed_form(value) if "float" in _declared_dtype(value) else None
    root = producer_of(value, "Sqrt")
    value = operand(root) if root else value
    if (cast := producer_of(value, "Cast")) and cast.setting("to") in _FLOAT_TYPES:
        value = operand(cast)
    elements = stored_elements(value)
    found = elements[0] if elements and len(elements) == 1 and isinstance(elements[0], int | float) else None
    if isinstance(found, int) and value and value.graph.dialect and value.graph.dialect.quantisation(value):
        return None
    if root and found is not None:
        return math.sqrt(found) if found >= 0 else None
    return found


def equals(value: Value | None, expected: float) -> bool:
    found = number(value)
    return found is not None and math.isclose(found, expected, rel_tol=_HALF_PRECISION)


def beside(node: Node | None, constant: float) -> Value | None:
    """Return the input that an Add or a Mul combines with the given constant."""
    for slot in (1, 0):
        if equals(operand(node, slot), constant):
            return operand(node, 1 - slot)
    return None


def weight_shape(value: Value | None) -> tuple[int, ...] | None:
    node = value.producer if value else None
    if is_operator(node, "DequantizeLinear") or producer_of(value, "Identity", "Cast"):
        value = operand(node)
    tensor = value and stored_tensor(compressed_form(value) or value)
    return tensor.shape if tensor else None


def setting(node: Node, name: str, slot: int) -> Sequence[Element] | None:
    """Read a list that is an attribute in early opsets and an input in later ones."""
    attribute = node.attribute(name)
    found = attribute.value if attribute else stored_elements(operand(node, slot))
    return list(found) if isinstance(found, list | tuple) else None
