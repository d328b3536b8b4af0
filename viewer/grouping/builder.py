"""The group tree of one graph while it is being built. It holds only drawn nodes until the last step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from viewer.grouping.folding import Folding
from viewer.grouping.group import Group, ancestor_in, lineage
from viewer.ir import Graph, Node, Value

Item = Group | Node


class Level(NamedTuple):
    """The children of a group, and the edges between them."""

    items: list[Item]
    """The children in topological order, or in their original order if there is a cycle."""
    sources: dict[Item, list[Item]]
    consumers: dict[Item, list[Item]]
    unsorted: list[Item]
    """The children that are on a cycle or downstream of one."""


class GroupBuilder:
    def __init__(self, graph: Graph, folding: Folding) -> None:
        self.graph = graph
        self.folding = folding
        self.root = Group("module", graph, "")
        self.nodes = [node for node in graph.sorted_nodes if node not in folding.hidden]
        self.position = {node: at for at, node in enumerate(graph.sorted_nodes)}
        self.results = set(map(folding.pairs.source, graph.outputs))
        self.home: dict[Node, Group] = {}
        self.leads: dict[Group, Group] = {}
        """The first layers that also compute a value for all layers, each with the layer after it."""
        self.sources: dict[Node, list[Node]] = {}
        self.consumers: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            producers = [read.value.producer for read in folding.reads(node)]
            sources = self.sources[node] = [p for p in producers if p and p in self.consumers]
            for source in sources:
                self.consumers[source].append(node)

    def users(self, value: Value) -> list[Node]:
        """List the nodes of this graph that read a value, directly or inside a subgraph."""
        nodes = [ancestor_in(self.graph, node) for node, _ in value.uses]
        return [node for node in nodes if node.graph is self.graph]

    def groups(self) -> list[Group]:
        """List the root and all groups below it, each after its parent."""
        groups = [self.root]
        for group in groups:
            groups += group.subgroups()
        return groups

    def fill(self) -> None:
        """Rebuild each group's children from `home`. A group takes the position of its last node."""
        self.root.children = []
        listed = {self.root}
        for node in reversed(self.nodes):
            item: Item = node
            group = self.home[node]
            while group not in listed and group.parent is not None:
                listed.add(group)
                group.children = [item]
                item, group = group, group.parent
            group.children.append(item)
        for group in listed:
            group.children.reverse()

    def adopt(self, group: Group, children: Sequence[Item]) -> None:
        group.children = list(children)
        for child in children:
            if isinstance(child, Group):
                child.parent = group
            else:
                self.home[child] = group

    def new_block(self, parent: Group, name: str, children: Sequence[Item]) -> Group:
        path = f"{parent.path}.{name}" if parent.path else name
        return Group("block", self.graph, name, path, children=list(children))

    def wrap(self, parent: Group, groups: Iterable[Group]) -> None:
        """Replace some of a parent's children with new groups, each at the position of its last child."""
        wrappers = {child: group for group in groups for child in group.children}
        if not wrappers:
            return
        members: dict[Group, list[Item]] = {}
        for child in parent.children:
            if child in wrappers:
                members.setdefault(wrappers[child], []).append(child)
        for group, children in members.items():
            self.adopt(group, children)
        kept = dict.fromkeys(wrappers.get(child, child) for child in reversed(parent.children))
        self.adopt(parent, list(reversed(kept)))

    def level(self, group: Group) -> Level:
        owners: dict[Node, Item] = {}
        for child in group.children:
            owners.update(dict.fromkeys(child.nodes() if isinstance(child, Group) else [child], child))
        found: dict[Item, dict[Item, None]] = {child: {} for child in group.children}
        for node, owner in owners.items():
            for source in self.sources[node]:
                if (other := owners.get(source, owner)) is not owner:
                    found[owner][other] = None
        sources = {child: list(others) for child, others in found.items()}
        consumers: dict[Item, list[Item]] = {child: [] for child in sources}
        for child, others in sources.items():
            for other in others:
                consumers[other].append(child)
        ordered, unsorted = _sorted(sources, consumers)
        return Level(list(sources) if unsorted else ordered, sources, consumers, unsorted)


def _sorted(
    sources: dict[Item, list[Item]], consumers: dict[Item, list[Item]]
) -> tuple[list[Item], list[Item]]:
    """Sort items topologically, changing their order as little as possible. Also return the unsorted rest."""
    waiting = {item: len(others) for item, others in sources.items()}
    held: dict[Item, None] = {}
    ordered = []
    for item in sources:
        held[item] = None
        ready = [] if waiting[item] else [item]
        for done in ready:
            del held[done]
            ordered.append(done)
            for consumer in consumers[done]:
                waiting[consumer] -= 1
                if not waiting[consumer] and consumer in held:
                    ready.append(consumer)
    return ordered, list(held)


def common_group(groups: Sequence[Group]) -> Group:
    """Return the innermost group that contains all the given groups."""
    if len(groups) == 1 or len(distinct := set(groups)) == 1:
        return groups[0]
    shared: list[Group] = [
        step[0] for step in zip(*map(lineage, distinct), strict=False) if len(set(step)) == 1
    ]
    return shared[-1]


def components(items: Sequence[Item], level: Level) -> list[list[Item]]:
    """Split some of a level's items into connected components, keeping their order."""
    parts: dict[Item, list[Item] | None] = dict.fromkeys(items)
    found = []
    for item in items:
        part = parts[item]
        if part is None:
            part = parts[item] = []
            found.append(part)
            reached = [item]
            for current in reached:
                for other in (*level.sources[current], *level.consumers[current]):
                    if parts.get(other, part) is None:
                        parts[other] = part
                        reached.append(other)
        part.append(item)
    return found
