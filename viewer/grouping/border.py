"""What crosses the border of a group, and what lies within."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from viewer.grouping.folding import Folding
from viewer.grouping.group import Group
from viewer.ir import Node, Value


class Border(NamedTuple):
    inputs: list[Value]
    """Weights and shape arithmetic are left out."""
    outputs: list[Value]
    operators: list[tuple[str, int]]
    """The most frequent first."""


def border_of(group: Group, folding: Folding) -> Border:
    nodes = group.nodes()
    inside, results = set(nodes), set(group.graph.outputs)
    drawn = [node for node in nodes if node not in folding.hidden]
    inputs = [r.value for node in drawn for r in folding.reads(node) if r.value.producer not in inside]

    def leaves(value: Value) -> bool:
        for reader, _ in value.uses:
            if reader not in inside and _holder(folding.host(reader), group) not in inside:
                return True
        return value in results

    outputs = [value for node in drawn for value in node.outputs if value and leaves(value)]
    return Border(list(dict.fromkeys(inputs)), outputs, Counter(n.op_type for n in nodes).most_common())


def _holder(node: Node, group: Group) -> Node:
    """Itself, or the node of the group's graph whose subgraph it is in."""
    while node.graph is not group.graph and node.graph.parent is not None:
        node = node.graph.parent
    return node
