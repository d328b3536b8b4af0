"""onnx carries the elements of shape-like vectors from node to node, however long they grow."""

from __future__ import annotations

from viewer.model import Graph, Value

_CARRYING = frozenset({"Add", "Cast", "Concat", "Gather", "Mul", "Slice", "Squeeze", "Sub", "Unsqueeze"})
_MOST_GROWTH = 4096


def may_grow_huge(top: Graph) -> bool:
    """Whether Concats of Concats could make such a vector thousands of times as long."""
    growth: dict[Value | None, int] = {}
    for graph in top.with_nested():
        for node in graph.sorted_nodes:
            if node.op_type == "Concat":
                grown = sum([growth.get(value, 1) for value in node.inputs])
                if grown > _MOST_GROWTH + len(node.inputs):
                    return True
            elif node.op_type in _CARRYING and not growth.keys().isdisjoint(node.inputs):
                grown = max([growth.get(value, 1) for value in node.inputs])
            else:
                continue
            for value in filter(None, node.outputs):
                growth[value] = grown
    return False
