"""Write the condition under which a branch of an If runs as a short expression."""

from __future__ import annotations

import re

from viewer.ir import Attribute, Element, Graph, Node, Tensor, Value
from viewer.ir.constants import constant_data
from viewer.ir.text import element_text

_LONGEST = 48
_DEEPEST = 8
_BOOL = 9
_READABLE_NAME = re.compile(r"[^\W\d][\w.]{0,23}")
_COMPARISONS = {
    "Equal": ("==", "!="),
    "Less": ("<", ">="),
    "LessOrEqual": ("<=", ">"),
    "Greater": (">", "<="),
    "GreaterOrEqual": (">=", "<"),
}


def branch_condition(graph: Graph) -> str:
    """Return text such as `sr != 16000`, or "" if the graph is no branch or the condition is complex."""
    node = graph.parent
    if node is None or node.domain or node.op_type != "If" or not node.inputs:
        return ""
    if graph.parent_attribute not in ("then_branch", "else_branch"):
        return ""
    text = _condition(node.inputs[0], graph.parent_attribute == "then_branch", _DEEPEST)
    return text if len(text) <= _LONGEST else ""


def _condition(value: Value | None, holds: bool, depth: int) -> str:
    if value is None or depth == 0:
        return ""
    operator, node = _operator(value), value.producer
    if node is None:
        name = _operand(value, depth)
        return name if holds or not name else f"not {name}"
    if operator in ("Identity", "Not") and node.inputs:
        return _condition(node.inputs[0], holds != (operator == "Not"), depth - 1)
    if operator == "Cast" and node.inputs and node.setting("to") == _BOOL:
        return _condition(node.inputs[0], holds, depth - 1)
    if operator in _COMPARISONS and len(node.inputs) == 2:
        return _comparison(node, holds, depth)
    if operator in ("And", "Or") and len(node.inputs) == 2:
        sides = [_condition(side, holds, depth - 1) for side in node.inputs]
        if all(sides):
            word = " and " if (operator == "And") == holds else " or "
            return word.join(f"({side})" if " and " in side or " or " in side else side for side in sides)
    return ""


def _comparison(node: Node, holds: bool, depth: int) -> str:
    left, right = (_operand(side, depth) for side in node.inputs)
    if not left or not right:
        return ""
    sign, opposite = _COMPARISONS[node.op_type]
    if holds:
        return f"{left} {sign} {right}"
    # For floats, "not less" differs from "greater or equal", because of NaN.
    if node.op_type == "Equal" or any(map(_is_integer, node.inputs)):
        return f"{left} {opposite} {right}"
    return f"not ({left} {sign} {right})"


def _operand(value: Value | None, depth: int) -> str:
    if value is None or depth == 0:
        return ""
    constant = _scalar(value)
    if constant is not None:
        return element_text(constant)
    node = value.producer
    if node is not None and node.inputs and (text := _measure(value, node, depth)):
        return text
    return value.name if value.is_input or _READABLE_NAME.fullmatch(value.name) else ""


def _measure(value: Value, node: Node, depth: int) -> str:
    """Recognise `x.shape[0]`, `x.ndim` and `x.size`, which exporters write as several nodes."""
    operator, first = _operator(value), node.inputs[0]
    if operator == "Identity":
        return _operand(first, depth - 1)
    measured = _whole_shape_of(first)
    if operator == "Size":
        name = _operand(measured or first, depth - 1)
        return name and (f"{name}.ndim" if measured else f"{name}.size")
    if operator == "Gather" and measured and len(node.inputs) == 2:
        index, name = _scalar(node.inputs[1]), _operand(measured, depth - 1)
        return f"{name}.shape[{index}]" if name and isinstance(index, int) else ""
    return ""


def _whole_shape_of(value: Value | None) -> Value | None:
    if value is None or value.producer is None or _operator(value) != "Shape":
        return None
    node = value.producer
    is_whole = node.setting("start", 0) == 0 and node.attribute("end") is None
    return node.inputs[0] if is_whole and node.inputs else None


def _scalar(value: Value | None) -> Element | None:
    """Return a constant's only element. An input's default does not count: the user may override it."""
    data = value and constant_data(value, defaults="never")
    held: object = data.value if isinstance(data, Attribute) else data
    if isinstance(held, Tensor):
        held = held.elements() if held.count == 1 else None
    if isinstance(held, list | tuple) and len(held) == 1:
        held = held[0]
    return held if isinstance(held, int | float | str) else None


def _is_integer(value: Value | None) -> bool:
    declared = value.declared if value is not None else None
    return isinstance(_scalar(value), int) or "int" in ((declared and declared.dtype) or "")


def _operator(value: Value) -> str:
    node = value.producer
    return "" if node is None or node.domain or node.function is not None else node.op_type
