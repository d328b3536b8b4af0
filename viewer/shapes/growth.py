"""onnx carries the elements of shape-like vectors from node to node, however long they grow."""

from __future__ import annotations

from viewer.ir import Graph, Value
from viewer.ir.expansion import DEEPEST_CALL

_CARRYING = frozenset(
    {"Add", "Cast", "Concat", "Gather", "Identity", "Mul", "Slice", "Squeeze", "Sub", "Unsqueeze"}
)
_MOST_GROWTH = 4096


def may_grow_huge(top: Graph) -> bool:
    """Whether Concats of Concats could make such a vector thousands of times as long."""
    factors: dict[Graph, int] = {}
    growth: dict[Value | None, int] = {}

    def is_huge(graph: Graph, depth: int) -> bool:
        factors[graph] = 1
        for node in (node for body in graph.with_nested() for node in body.sorted_nodes):
            if (callee := node.function) is not None:
                if callee not in factors and depth < DEEPEST_CALL and is_huge(callee, depth + 1):
                    return True
                grown = factors.get(callee, 1) * max([1, *(growth.get(value, 1) for value in node.inputs)])
            elif node.op_type == "Concat":
                grown = sum([growth.get(value, 1) for value in node.inputs])
            elif node.op_type in _CARRYING and not growth.keys().isdisjoint(node.inputs):
                grown = max([growth.get(value, 1) for value in node.inputs])
            else:
                continue
            if grown > _MOST_GROWTH + len(node.inputs):
                return True
            growth.update(dict.fromkeys(filter(None, node.outputs), grown))
        factors[graph] = max([1, *(growth.get(value, 1) for value in graph.outputs)])
        return False

    return is_huge(top, 0)
