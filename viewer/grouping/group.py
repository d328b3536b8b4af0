"""A group of nodes in one graph, and the values that cross its border."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from viewer.grouping.folding import Folding
from viewer.ir import Graph, Node, Value


@dataclass(eq=False, slots=True, repr=False)
class Group:
    kind: Literal["module", "block", "pattern", "run"]
    """
    module: named by the exporter.
    block: found from the graph's structure, or made of nodes that had no group.
    pattern: a known operator pattern, such as GELU, that is not a whole module.
    run: a repeat group. Its children are identical groups, in sequence or in parallel.
    """
    graph: Graph
    name: str
    """The short name shown on the group's box: `q_proj`, `layers.0-31`, `GELU`."""
    path: str = ""
    """The whole module path: `model.layers.0.self_attn.q_proj`."""
    class_name: str = ""
    """The module's class, such as `Linear`. Empty when it is unknown."""
    pattern: str = ""
    """The operator pattern that the group's nodes form, such as `RMSNorm`. A module can have one too."""
    is_provisional: bool = False
    """Whether the name is a quick guess from the operators. It makes the key, and `Captions` replaces it."""
    parent: Group | None = None
    children: list[Group | Node] = field(default_factory=list)
    """The groups and nodes directly inside, in execution order. Includes folded nodes."""
    node_count: int = 0
    parameters: int = 0
    twins: list[Group] = field(default_factory=list)
    """The groups that are identical to this one, including itself. They all share this list.

    It lacks the groups inside copies. `Structure.twins` lists them all.

    Twins have their child groups in the same order, so matching children are found by position.
    """

    def subgroups(self) -> list[Group]:
        return [child for child in self.children if isinstance(child, Group)]

    def nodes(self) -> list[Node]:
        """List all nodes inside the group, at any depth."""
        found: list[Node] = []
        for child in self.children:
            if isinstance(child, Group):
                found += child.nodes()  # Trees are shallow: scopes are cut at a fixed depth.
            else:
                found.append(child)
        return found


def lineage(group: Group | None) -> list[Group]:
    """List a group's ancestors, outermost first, and then the group itself."""
    found = []
    while group is not None:
        found.append(group)
        group = group.parent
    return found[::-1]


class Border(NamedTuple):
    inputs: list[Value]
    """The values read from outside, except for weights and shape arithmetic."""
    outputs: list[Value]
    operators: list[tuple[str, int]]
    """Each operator with its count, the most frequent first."""


def border_of(group: Group, folding: Folding) -> Border:
    nodes = group.nodes()
    inside, results = set(nodes), set(map(folding.pairs.source, group.graph.outputs))
    drawn = [node for node in nodes if node not in folding.hidden]
    inputs = [r.value for node in drawn for r in folding.reads(node) if r.value.producer not in inside]

    def leaves(value: Value) -> bool:
        for consumer, _ in folding.pairs.uses(value):
            if consumer not in inside and ancestor_in(group.graph, folding.host(consumer)) not in inside:
                return True
        return value in results

    outputs = [value for node in drawn for value in node.outputs if value and leaves(value)]
    return Border(list(dict.fromkeys(inputs)), outputs, Counter(n.op_type for n in nodes).most_common())


def ancestor_in(graph: Graph, node: Node) -> Node:
    """Return the node itself, or the node of `graph` that contains it in a subgraph."""
    while node.graph is not graph and node.graph.parent is not None:
        node = node.graph.parent
    return node
