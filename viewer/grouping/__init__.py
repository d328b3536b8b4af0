"""Groups the nodes of each graph into a tree of modules, blocks, well-known chains and runs.

It goes by wiring, names and stored weights, never by inferred shapes.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from viewer.grouping.border import Border, border_of
from viewer.grouping.builder import GroupBuilder
from viewer.grouping.contents import add_folded_nodes, count_contents
from viewer.grouping.folding import Folding
from viewer.grouping.group import Group
from viewer.grouping.labels import complete_labels
from viewer.grouping.loose import gather_loose_nodes
from viewer.grouping.modules import build_modules, skip_wrappers
from viewer.grouping.patterns import find_patterns
from viewer.grouping.repeats import find_blocks
from viewer.grouping.runs import find_runs
from viewer.grouping.structural_hash import StructuralHash, find_twins
from viewer.ir import Calls, Graph, Keys, Model, Node
from viewer.ir.collector import collector_paused
from viewer.ir.keys import escape
from viewer.tensors.weights import Weights

__all__ = ["Group", "Structure"]

_IN_GRAPH = "@@"
"""Stands between a group's path and the last step in the key of its subgraph."""


class _Tree(NamedTuple):
    root: Group
    home: dict[Node, Group]
    by_step: dict[str, Group]


class Structure:
    def __init__(self, model: Model, keys: Keys) -> None:
        self._model = model
        self._keys = keys
        self._trees: dict[Graph, _Tree] = {}
        self._steps: dict[Group, str] = {}
        self._borders: dict[Group, Border] = {}

    @cached_property
    def folding(self) -> Folding:
        return Folding(self._model)

    @cached_property
    def weights(self) -> Weights:
        return Weights(self._model)

    def children(self, graph: Graph) -> list[Group | Node]:
        """The top level of a graph, in execution order."""
        return self._tree(graph).root.children

    def parent(self, node: Node) -> Group | None:
        """The innermost group that holds it."""
        tree = self._tree(node.graph)
        group = tree.home[node]
        return None if group is tree.root else group

    def border(self, group: Group) -> Border:
        if group not in self._borders:
            with collector_paused():
                self._borders[group] = border_of(group, self.folding)
        return self._borders[group]

    def key(self, group: Group, calls: Calls = ()) -> str:
        return self._keys.prefix(group.graph, calls) + self._steps[group]

    def find(self, key: str) -> tuple[Group, Calls] | None:
        prefix, _, step = key.rpartition(">")
        if not step.startswith("m:"):
            return None
        inner = step.partition(_IN_GRAPH)[2]
        place = self._keys.find(">".join(filter(None, (prefix, inner))))
        if place is None:
            return None
        graph, calls = place
        if isinstance(graph, Node) and graph.function is not None and not inner:
            calls = (*calls, graph)
            graph = graph.function
        group = self._tree(graph).by_step.get(step) if isinstance(graph, Graph) else None
        return None if group is None else (group, calls)

    def _tree(self, graph: Graph) -> _Tree:
        if graph not in self._trees:
            with collector_paused():
                self._trees[graph] = self._build(graph)
        return self._trees[graph]

    def _build(self, graph: Graph) -> _Tree:
        draft = GroupBuilder(graph, self.folding)
        build_modules(draft)
        find_patterns(draft)
        skip_wrappers(draft)
        likeness = self._likeness()
        find_blocks(draft, likeness)
        gather_loose_nodes(draft)
        complete_labels(draft)
        find_twins(draft, likeness)
        find_runs(draft)
        add_folded_nodes(draft)
        self._count(draft)
        by_step = self._give_keys(graph, draft.groups()[1:])
        for child in draft.root.children:
            if isinstance(child, Group):
                child.parent = None
        return _Tree(draft.root, draft.home, by_step)

    def _likeness(self) -> StructuralHash:
        return StructuralHash(self.folding)

    def _count(self, draft: GroupBuilder) -> None:
        count_contents(draft, self.weights)

    def _give_keys(self, graph: Graph, groups: list[Group]) -> dict[str, Group]:
        is_nested = graph.kind in ("subgraph", "training")
        suffix = _IN_GRAPH + self._keys.of(graph).rpartition(">")[2] if is_nested else ""
        by_step: dict[str, Group] = {}
        repeats: dict[str, int] = {}
        # Runs come last: one may share its path with its first member.
        for group in sorted(groups, key=lambda group: group.kind == "run"):
            name = escape(group.path)
            occurrence = repeats[name] = repeats.get(name, 0) + 1
            step = f"m:{name}{suffix}" if occurrence == 1 else f"m:{name}~{occurrence}{suffix}"
            by_step[step], self._steps[group] = group, step
        return by_step
