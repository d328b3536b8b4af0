"""A graph's tree while it is being built. It holds drawn nodes only: folded ones are added last."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from viewer.grouping.folding import Folding
from viewer.grouping.group import Group
from viewer.ir import Graph, Node, Value

Item = Group | Node


class Level(NamedTuple):
    """The children of a group, and the wiring among them."""

    items: list[Item]
    """Producers before readers, as far as cycles allow."""
    sources: dict[Item, list[Item]]
    readers: dict[Item, list[Item]]
    tangled: list[Item]
    """Those on a cycle, or behind one."""


class GroupBuilder:
    def __init__(self, graph: Graph, folding: Folding) -> None:
        self.graph = graph
        self.folding = folding
        self.root = Group("module", graph, "")
        self.nodes = [node for node in graph.sorted_nodes if node not in folding.hidden]
        self.position = {node: at for at, node in enumerate(graph.sorted_nodes)}
        self.results = set(graph.outputs)
        self.home: dict[Node, Group] = {}
        self.sources: dict[Node, list[Node]] = {}
        self.readers: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            producers = [read.value.producer for read in folding.reads(node)]
            sources = self.sources[node] = [p for p in producers if p and p in self.readers]
            for source in sources:
                self.readers[source].append(node)

    def users(self, value: Value) -> list[Node]:
        """The nodes of this graph that read a value, themselves or in a subgraph."""
        found = []
        for node, _ in value.uses:
            while node.graph is not self.graph and node.graph.parent is not None:
                node = node.graph.parent
            if node.graph is self.graph:
                found.append(node)
        return found

    def groups(self) -> list[Group]:
        """The root and all below it, each after its parent."""
        groups = [self.root]
        for group in groups:
            groups += [child for child in group.children if isinstance(child, Group)]
        return groups

    def fill(self) -> None:
        """Makes the lists of children from the nodes' homes, each group where its last node runs."""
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

    def wrap(self, parent: Group, groups: Iterable[Group]) -> None:
        """Puts new groups, made of some of a parent's children, where the last of each stood."""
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
            if isinstance(child, Group):
                owners.update(dict.fromkeys(child.nodes(), child))
            else:
                owners[child] = child
        found: dict[Item, dict[Item, None]] = {child: {} for child in group.children}
        for node, owner in owners.items():
            for source in self.sources[node]:
                if (other := owners.get(source, owner)) is not owner:
                    found[owner][other] = None
        sources = {child: list(others) for child, others in found.items()}
        readers: dict[Item, list[Item]] = {child: [] for child in sources}
        for child, others in sources.items():
            for other in others:
                readers[other].append(child)
        ordered, tangled = _sorted(sources, readers)
        return Level(list(sources) if tangled else ordered, sources, readers, tangled)


def _sorted(
    sources: dict[Item, list[Item]], readers: dict[Item, list[Item]]
) -> tuple[list[Item], list[Item]]:
    """Keeps the given order, but holds each item back until its sources are out."""
    waiting = {item: len(others) for item, others in sources.items()}
    held: dict[Item, None] = {}
    ordered = []
    for item in sources:
        held[item] = None
        ready = [] if waiting[item] else [item]
        for done in ready:
            del held[done]
            ordered.append(done)
            for reader in readers[done]:
                waiting[reader] -= 1
                if not waiting[reader] and reader in held:
                    ready.append(reader)
    return ordered, list(held)


def lineage(group: Group) -> list[Group]:
    """Its ancestors, outermost first, and itself."""
    line = [group]
    while line[-1].parent is not None:
        line.append(line[-1].parent)
    return line[::-1]


def common_group(groups: Sequence[Group]) -> Group:
    """The innermost that holds all of these."""
    if len(groups) == 1 or len(distinct := set(groups)) == 1:
        return groups[0]
    shared: list[Group] = [
        step[0] for step in zip(*map(lineage, distinct), strict=False) if len(set(step)) == 1
    ]
    return shared[-1]


def components(items: Sequence[Item], level: Level) -> list[list[Item]]:
    """The connected parts of some of a level's items, in the order given."""
    parts: dict[Item, list[Item] | None] = dict.fromkeys(items)
    found = []
    for item in items:
        part = parts[item]
        if part is None:
            part = parts[item] = []
            found.append(part)
            reached = [item]
            for current in reached:
                for other in (*level.sources[current], *level.readers[current]):
                    if parts.get(other, part) is None:
                        parts[other] = part
                        reached.append(other)
        part.append(item)
    return found
