"""Helpers that follow a graph's edges. Each returns None when given None, so a matcher can chain them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from viewer.grouping.folding import stored_elements, stored_tensor
from viewer.ir import Element, Node, Value

Match = Sequence[Node | None]
"""The nodes of a pattern, with the output node last. If any item is None, the match failed."""

_HALF_PRECISION = 2e-3
_FLOAT_TYPES = (1, 10, 11, 16)


def producer_of(value: Value | None, *operators: str) -> Node | None:
    node = value and value.producer
    return node if node and node.op_type in operators and not node.domain else None


def operand(node: Node | None, slot: int = 0) -> Value | None:
    return node.input(slot) if node else None


def result(node: Node | None, slot: int = 0) -> Value | None:
    return node.outputs[slot] if node and slot < len(node.outputs) else None


def sole_consumer(node: Node | None, *operators: str) -> Node | None:
    """Return the only consumer of a node's output if it is one of `operators`. Shape nodes are ignored."""
    value = result(node)
    found = [use.node for use in value.uses if use.node.op_type != "Shape"] if value else []
    return found[0] if len(found) == 1 and found[0].op_type in operators and not found[0].domain else None


def other(node: Node | None, value: Value | None) -> Value | None:
    """Return the other input of a node with two inputs."""
    if node is None or value is None or len(node.inputs) != 2 or value not in node.inputs:
        return None
    return node.inputs[node.inputs[0] is value]


def number(value: Value | None) -> float | None:
    root = producer_of(value, "Sqrt")
    value = operand(root) if root else value
    if (cast := producer_of(value, "Cast")) and cast.setting("to") in _FLOAT_TYPES:
        value = operand(cast)
    elements = stored_elements(value)
    found = elements[0] if elements and len(elements) == 1 and isinstance(elements[0], int | float) else None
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
    if copy := producer_of(value, "Identity", "Cast", "DequantizeLinear"):
        value = operand(copy)
    tensor = value and stored_tensor(value)
    return tensor.shape if tensor else None


def setting(node: Node, name: str, slot: int) -> Sequence[Element] | None:
    """Read a list that is an attribute in early opsets and an input in later ones."""
    attribute = node.attribute(name)
    found = attribute.value if attribute else stored_elements(operand(node, slot))
    return list(found) if isinstance(found, list | tuple) else None
