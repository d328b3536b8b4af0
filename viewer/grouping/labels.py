"""Names of groups: missing paths and classes, and numbered names such as `layers.3`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from viewer.grouping.builder import GroupBuilder
from viewer.grouping.group import Group
from viewer.grouping.patterns.wiring import declared_dims, operand, other, producer_of, result, weight_shape
from viewer.grouping.scopes import numbered
from viewer.ir import Node, Value


def is_later_call(name: str, first: str) -> bool:
    """Tell whether `name` is a later call of the module `first`.

    Exporters write `cell`, `cell_1`, `cell_2`.
    """
    found = numbered(name)
    return found is not None and found[0] == (first + "_", "")


def range_name(names: Sequence[str]) -> str:
    """Return one name for a sequence of numbered names, such as `layers.0-31`."""
    if all(is_later_call(name, names[0]) for name in names[1:]):
        return names[0]
    parts = [found for name in names if (found := numbered(name))]
    if len(parts) < len(names) or len({family for family, _ in parts}) > 1:
        return f"{names[0]} … {names[-1]}"
    (before, after), numbers = parts[0][0], [number for _, number in parts]
    if {second - first for first, second in pairwise(numbers)} in ({1}, {-1}):
        return f"{before}{numbers[0]}-{numbers[-1]}{after}"
    listed = numbers if len(numbers) <= 4 else [*numbers[:2], "…", numbers[-1]]
    return before + ",".join(map(str, listed)) + after


def complete_labels(builder: GroupBuilder) -> None:
    """Fill in the paths and class names that the exporter did not give."""
    for group in builder.groups()[1:]:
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
    if node.onnx_type != "Gather" or node.setting("axis") or not _is_matrix(operand(node)):
        return False
    # In another format the axis may be an input.
    return (
        not node.graph.dialect or declared_dims(result(node))[-1:] == (weight_shape(operand(node)) or ())[-1:]
    )


def _is_matrix(value: Value | None) -> bool:
    return len(weight_shape(operand(producer_of(value, "Transpose")) or value) or ()) == 2
