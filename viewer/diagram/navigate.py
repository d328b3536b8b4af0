"""Finds a part's place in the nesting of graphs and groups: a view's root, breadcrumbs and containers."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from viewer.diagram.dominant import Body, Dominance
from viewer.diagram.fit import fit
from viewer.diagram.nodes import graph_title
from viewer.diagram.scene import Branch, Crumb
from viewer.diagram.siblings import short_name
from viewer.diagram.view import MAIN_GRAPH
from viewer.grouping import Group, Structure
from viewer.grouping.folding import Folding
from viewer.grouping.group import lineage
from viewer.ir import Graph, Instance, Keys, Model, Node, Value

PartInstance = Instance[Node | Value | Graph | Group]


class Navigator:
    def __init__(self, model: Model, keys: Keys, structure: Structure) -> None:
        self._main, self._keys, self._structure = model.main, keys, structure
        self.dominance = Dominance(model.main, structure.folding)

    def find(self, key: str) -> PartInstance | None:
        found = self._keys.find(key) or self._structure.find(key)
        return Instance(*found) if found else None

    def key(self, instance: PartInstance) -> str:
        part, calls = instance
        return self._structure.key(part, calls) if isinstance(part, Group) else self._keys.of(part, calls)

    def root_key(self, root: PartInstance) -> str:
        return MAIN_GRAPH if root.part is self._main and self.dominance.wraps_model else self.key(root)

    def root(self, key: str) -> PartInstance:
        """Return the graph or group that a key names. For an outdated link, return the main graph."""
        part, calls = self.find(key) or Instance(self._main, ())
        if isinstance(part, Node) and part.function is not None:
            return Instance(part.function, (*calls, part))
        return Instance(part, calls) if isinstance(part, Graph | Group) else Instance(self._main, ())

    def around(self, instance: PartInstance) -> Iterator[PartInstance]:
        """Yield the groups, graphs and nodes that contain a part, innermost first."""
        part, calls = instance
        while True:
            if not isinstance(part, Graph):
                if not isinstance(part, Value):
                    group = self._structure.parent(part) if isinstance(part, Node) else part.parent
                    yield from (Instance(outer, calls) for outer in reversed(lineage(group)))
                part = part.graph
            elif part.parent is not None:
                part = part.parent
            elif calls:
                part, calls = calls[-1], calls[:-1]
            else:
                return
            yield Instance(part, calls)

    def crumbs(self, root: PartInstance) -> list[Crumb]:
        instances = [root, *self.around(root)]
        if instances[-1].part is not self._main:
            instances.append(Instance(self._main, ()))
        titled = [
            (instance, _crumb_title(instance.part, self._structure)) for instance in reversed(instances)
        ]
        return [
            Crumb(self.root_key(each), fit(title, 48), self._owner(each))
            for each, title in titled
            if title is not None
        ]

    def _owner(self, root: PartInstance) -> str:
        owner = root if isinstance(root.part, Group) else next(self.around(root), None)
        return self.key(owner) if owner else ""

    def branches(self, root: PartInstance, is_taken: Callable[[Body], bool]) -> list[Branch]:
        part, calls = root
        bodies = self.dominance.switchable(Instance(part, calls)) if isinstance(part, Graph) else []
        return [Branch(self.key(body), fit(graph_title(body.part), 48), is_taken(body)) for body in bodies]


def _crumb_title(part: Node | Value | Graph | Group, structure: Structure) -> str | None:
    if isinstance(part, Group):
        return structure.captions.name(part)
    if not isinstance(part, Graph):
        return None
    node = part.parent
    return f"{short_name(node, 24) or node.op_type} · {graph_title(part)}" if node else graph_title(part)


def stand_in(instance: PartInstance, folding: Folding) -> PartInstance:
    """Return the node, input or output whose box shows a part. A graph or a group is returned unchanged."""
    part, calls = instance
    if isinstance(part, Value):
        if part.producer is not None:
            part = part.producer
        elif part.uses and folding.is_row(part):
            part = part.uses[0].node
        elif part in folding.passed_through and part.graph.parent is not None:
            part = part.graph.parent
    return Instance(folding.host(part) if isinstance(part, Node) else part, calls)
