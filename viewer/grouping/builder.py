"""The group tree of one graph while it is being built. It holds only drawn nodes until the last step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count, filterfalse
from typing import NamedTuple

from viewer.grouping.copies import Copy, NotCopyableError, Template
from viewer.grouping.equal_layers import Series, find_equal_layers
from viewer.grouping.folding import Folding
from viewer.grouping.group import Group, ancestor_in, lineage
from viewer.grouping.scopes import Scope, read_scopes
from viewer.ir import Graph, Node, Value
from viewer.tensors.weights import Weights

Item = Group | Node


class Level(NamedTuple):
    """The children of a group, and the edges between them."""

    items: list[Item]
    """The children in topological order, or in their original order if there is a cycle."""
    sources: dict[Item, list[Item]]
    consumers: dict[Item, list[Item]]
    unsorted: list[Item]
    """The children that are on a cycle or downstream of one."""


class _Neighbours(dict[Node, list[Node]]):
    """Finds the neighbours of a node in a copy when they are asked for."""

    def __init__(self, find: Callable[[Node], list[Node]]) -> None:
        self._find = find

    def __missing__(self, node: Node) -> list[Node]:
        return self._find(node)


class GroupBuilder:
    def __init__(self, graph: Graph, folding: Folding, weights: Weights | None = None) -> None:
        """With `weights`, a long series of equal layers becomes one template and its copies."""
        self.graph = graph
        self.folding = folding
        self.root = Group("module", graph, "")
        drawn = list(filterfalse(folding.hidden.__contains__, graph.sorted_nodes))
        self.scopes = read_scopes(drawn)
        self.position = dict(zip(graph.sorted_nodes, count()))
        self.results = set(map(folding.pairs.source, graph.outputs))
        self.home: dict[Node, Group] = {}
        self.leads: dict[Group, Group] = {}
        """The first layers that also compute a value for all layers, each with the layer after it."""
        self.sources = _Neighbours(partial(_sources, folding))
        self.consumers = _Neighbours(partial(_consumers, folding))
        self.copies: dict[Copy, Scope] = {}
        found = find_equal_layers(graph, drawn, self.scopes, folding, weights) if weights else ()
        self.templates = {self._add_series(series): series.template.scope for series in found}
        self._in_templates = {node: template for template in self.templates for node in template.drawn}
        self.nodes = list(filterfalse(self.home.__contains__, drawn))
        """The drawn nodes outside the copies."""
        self.consumers.update({node: [] for node in self.nodes})
        ports = [port for copy in self.copies for port in copy.ports()]
        for node in sorted(self.nodes + ports, key=self.position.__getitem__):
            sources = self.sources[node] = _sources(folding, node)
            for source in sources:
                if source in self.consumers:
                    self.consumers[source].append(node)

    def _add_series(self, series: Series) -> Template:
        template = Template(series.template.nodes, series.template.drawn, self.home)
        inside = set(template.drawn)
        # The next layer reads from the template what the template reads from the last copy.
        last = dict(zip(series.copies[-1].nodes, template.members, strict=True))
        edges = [(source, node) for node in inside for source in self.sources[node] if source not in inside]
        ends = {last.get(node, node) for edge in edges for node in edge}
        template.ports = [at for at, node in enumerate(template.members) if node in ends]
        for layer in series.copies:
            name, class_name = layer.scope[-1]
            copy = Copy("module", self.graph, name, class_name=class_name, children=[*layer.drawn])
            copy.template, copy.members = template, layer.nodes
            template.copies.append(copy)
            self.copies[copy] = layer.scope
            self.home.update(dict.fromkeys(layer.drawn, copy))
        return template

    def will_move(self, nodes: Iterable[Node]) -> None:
        """Announce that nodes change their layer, which the nodes of a template or a copy cannot."""
        if any(node in self._in_templates or isinstance(self.home[node], Copy) for node in nodes):
            raise NotCopyableError

    def will_join(self, nodes: Sequence[Node]) -> None:
        """Announce that nodes belong together, which they cannot across the border of a template."""
        if self.templates and len(set(map(self._in_templates.get, nodes))) > 1:
            raise NotCopyableError

    def users(self, value: Value) -> list[Node]:
        """List the nodes of this graph that read a value, directly or inside a subgraph."""
        nodes = [ancestor_in(self.graph, node) for node, _ in value.uses]
        return [node for node in nodes if node.graph is self.graph]

    def groups(self, top: Group | None = None, *, with_copies: bool = False) -> list[Group]:
        """List a group, by default the root, and all groups below it, each after its parent."""
        groups, kinds = [top or self.root], (Group, Copy) if with_copies else (Group,)
        for group in groups:
            if type(group) is Group:
                groups += [child for child in group.children if type(child) in kinds]  # type: ignore[misc]
        return groups

    def outer_nodes(self, item: Item) -> list[Node]:
        """List the nodes of an item, but of each copy only those with an edge across its border."""
        if isinstance(item, Node):
            return [item]
        if isinstance(item, Copy):
            return item.ports()
        if not self.copies:
            return item.nodes()
        return [node for child in item.children for node in self.outer_nodes(child)]

    def fill(self) -> None:
        """Rebuild each group's children from `home`. A group takes the position of its last node."""
        self.root.children = []
        listed = {self.root}
        nodes = self.nodes + [copy.members[copy.template.last] for copy in self.copies]
        for node in sorted(nodes, key=self.position.__getitem__, reverse=True):
            item: Item = node
            group = self.home[node]
            if isinstance(group, Copy):
                item, group = group, group.parent or self.root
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
            owners.update(dict.fromkeys(self.outer_nodes(child), child))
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


def _sources(folding: Folding, node: Node) -> list[Node]:
    producers = [read.value.producer for read in folding.reads(node)]
    return [p for p in producers if p and p.graph is node.graph and p not in folding.hidden]


def _consumers(folding: Folding, node: Node) -> list[Node]:
    return [folding.host(use.node) for value in node.outputs if value for use in value.uses]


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
