"""Fills in the paths and classes that the exporter did not give."""

from __future__ import annotations

from viewer.grouping.builder import GroupBuilder
from viewer.grouping.group import Group
from viewer.grouping.patterns.wiring import maker, operand, other, result, weight_shape
from viewer.ir import Node, Value


def complete_labels(draft: GroupBuilder) -> None:
    for group in draft.groups()[1:]:
        if not group.path and group.parent is not None:
            group.path = f"{group.parent.path}.{group.name}" if group.parent.path else group.name
        if group.kind == "module" and not group.class_name and len(group.children) <= 2:
            group.class_name = _certain_class(group)


def _certain_class(module: Group) -> str:
    nodes = [child for child in module.children if isinstance(child, Node) and not child.domain]
    match [node.op_type for node in nodes] if len(nodes) == len(module.children) else []:
        case ["MatMul"] | ["Gemm"] if _is_matrix(operand(nodes[0], 1)):
            return "Linear"
        case ["MatMul", "Add"] if _is_matrix(operand(nodes[0], 1)):
            return "Linear" if len(weight_shape(other(nodes[1], result(nodes[0]))) or ()) == 1 else ""
        case ["Gather"] | ["Gather", "DequantizeLinear"] if is_embedding(nodes[0]):
            return "Embedding"
        case _:
            return ""


def is_embedding(node: Node) -> bool:
    axis = node.attribute("axis")
    return node.op_type == "Gather" and not (axis and axis.value) and _is_matrix(operand(node))


def _is_matrix(value: Value | None) -> bool:
    return len(weight_shape(operand(maker(value, "Transpose")) or value) or ()) == 2
