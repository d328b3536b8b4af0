"""Tell a scalar from a tensor of unknown rank. The file writes both as a port without dims."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from viewer.formats.openvino.ports import Link
from viewer.ir import Dim, Graph, Model, Node, Value


def forget_false_scalars(model: Model, links: Mapping[Graph, list[Link]]) -> None:
    """Make the rank of a node's output without dims unknown, unless the operands show that it is a scalar."""
    for graph in reversed(model.graphs):
        for node in graph.sorted_nodes:
            if not (doubtful := [value for value in node.outputs if _shape(value) == ()]):
                continue
            if node.subgraphs:
                ends = (link for body in node.subgraphs for link in links[body] if not link.is_input)
                others = {link.outer for link in ends if _shape(link.inner) != () or link.slicing}
                doubtful = [value for value in doubtful if value in others]
            elif _gives_scalars(node):
                continue
            for value in doubtful:
                if value and value.declared:
                    value.declared = replace(value.declared, shape=None)


def _shape(value: Value | None) -> tuple[Dim, ...] | None:
    return value.declared.shape if value and value.declared else None


def _gives_scalars(node: Node) -> bool:
    kind, shapes = node.op_type, [shape for each in node.inputs if (shape := _shape(each)) is not None]
    if len(shapes) < len(node.inputs) or node.setting("variable_shape") == "...":
        return False
    if kind in ("Reshape", "Broadcast") and len(shapes) > 1:
        return shapes[1] in ((), (0,))
    if kind == "RandomUniform":
        return shapes[:1] == [(0,)]
    if (kind == "Squeeze" or kind.startswith("Reduce")) and shapes:
        axes = math.prod(dim if isinstance(dim, int) else 0 for dim in shapes[1]) if shapes[1:] else 0
        return axes >= len(shapes[0]) or all(dim == 1 for dim in shapes[0])
    return kind not in ("Unsqueeze", "ShapeOf", "Tile", "Transpose") or all(
        each in ((), (0,)) for each in shapes
    )
