"""Groups the nodes of each graph into a tree of modules, blocks, operator patterns and repeat groups.

Grouping uses the connections, names and stored weights of the nodes. It never uses inferred shapes.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from viewer.grouping.blocks import find_blocks
from viewer.grouping.builder import GroupBuilder
from viewer.grouping.captions import Captions
from viewer.grouping.contents import add_folded_nodes, count_contents
from viewer.grouping.copies import Copies, Copy, NotCopyableError, copy_around
from viewer.grouping.first_layers import match_first_layers
from viewer.grouping.folding import Folding
from viewer.grouping.group import Border, Group, border_of
from viewer.grouping.keys import IN_GRAPH, GroupKeys
from viewer.grouping.labels import complete_labels
from viewer.grouping.layers import group_layers
from viewer.grouping.modules import build_modules, skip_wrappers
from viewer.grouping.patterns import find_patterns
from viewer.grouping.repeat_groups import dissolve, find_repeat_groups
from viewer.grouping.structural_hash import StructuralHash, find_twins
from viewer.grouping.ungrouped import group_ungrouped_nodes
from viewer.grouping.units import group_units
from viewer.ir import CallStack, Graph, Keys, Model, Node, Value
from viewer.ir.collector import collector_paused
from viewer.tensors.weights import Weights

__all__ = ["Group", "Structure"]


class _Tree(NamedTuple):
    root: Group
    home: dict[Node, Group]
    steps: GroupKeys
    copies: Copies


class Structure:
    _makes_copies = True
    """Whether a long series of equal layers is grouped only once."""

    def __init__(self, model: Model, keys: Keys) -> None:
        self._model = model
        self._keys = keys
        self._trees: dict[Graph, _Tree] = {}
        self._borders: dict[Group, Border] = {}

    @cached_property
    def folding(self) -> Folding:
        return Folding(self._model)

    @cached_property
    def captions(self) -> Captions:
        return Captions(self.folding)

    @cached_property
    def weights(self) -> Weights:
        return Weights(self._model)

    def children(self, graph: Graph) -> list[Group | Node]:
        """Return the top-level groups and nodes of a graph, in execution order."""
        return self._tree(graph).root.children

    def parent(self, node: Node) -> Group | None:
        """Return the innermost group that contains a node."""
        tree = self._tree(node.graph)
        if isinstance(tree.home[node], Copy):
            tree.home[node].subgroups()  # This makes the groups inside.
        group = tree.home[node]
        return None if group is tree.root else group

    def twins(self, group: Group) -> list[Group]:
        """List the groups that are identical to a group, including itself."""
        return self._tree(group.graph).copies.twins(group)

    def copies(self, graph: Graph) -> list[Copy]:
        """List the layers that take their groups from an equal layer."""
        return self._tree(graph).copies.all

    def original(self, value: Value) -> Value | None:
        """For a value that a copy computes, return the corresponding value of its template."""
        copy = copy_around(self._tree(value.graph).home[value.producer]) if value.producer else None
        return copy.original(value) if copy else None

    def border(self, group: Group) -> Border:
        if group not in self._borders:
            with collector_paused():
                self._borders[group] = border_of(group, self.folding)
        return self._borders[group]

    def key(self, group: Group, calls: CallStack = ()) -> str:
        return self._keys.prefix(group.graph, calls) + self._tree(group.graph).steps.of_group[group]

    def find(self, key: str) -> tuple[Group, CallStack] | None:
        prefix, _, step = key.rpartition(">")
        if not step.startswith("m:"):
            return None
        inner = step.partition(IN_GRAPH)[2]
        place = self._keys.find(">".join(filter(None, (prefix, inner))))
        if place is None:
            return None
        graph, calls = place
        if isinstance(graph, Node) and graph.function is not None and not inner:
            calls = (*calls, graph)
            graph = graph.function
        if not isinstance(graph, Graph):
            return None
        tree = self._tree(graph)
        tree.copies.make_groups_for(step)
        group = tree.steps.groups.get(step)
        return None if group is None else (group, calls)

    def _tree(self, graph: Graph) -> _Tree:
        if graph not in self._trees:
            with collector_paused():
                self._trees[graph] = self._build(graph)
        return self._trees[graph]

    def _build(self, graph: Graph) -> _Tree:
        if self._makes_copies:
            with suppress(NotCopyableError):
                return self._finish(GroupBuilder(graph, self.folding, self.weights))
        return self._finish(GroupBuilder(graph, self.folding))

    def _finish(self, builder: GroupBuilder) -> _Tree:
        build_modules(builder)
        find_patterns(builder)
        skip_wrappers(builder)
        hashes = self._new_hashes()
        find_blocks(builder, hashes)
        group_ungrouped_nodes(builder)
        complete_labels(builder)
        for template in builder.templates:
            template.check()
        has_false_twins = find_twins(builder, hashes, by_slots=False)
        find_repeat_groups(builder)
        # Links hold the keys of the groups found so far. Later passes must not change them.
        steps = GroupKeys(builder.graph, self._keys, builder.groups(with_copies=True)[1:])
        self._find_more_repeats(builder, hashes, has_false_twins)
        steps.update(builder.groups(with_copies=True)[1:])
        add_folded_nodes(builder)
        self._count(builder)
        copies = Copies([*builder.templates], steps)
        for group in builder.root.subgroups():
            group.parent = None
        return _Tree(builder.root, builder.home, steps, copies)

    def _find_more_repeats(
        self, builder: GroupBuilder, hashes: StructuralHash, has_false_twins: bool
    ) -> None:
        if group_layers(builder) | match_first_layers(builder, hashes) | has_false_twins:
            _repeat_again(builder, hashes)
        if group_units(builder, hashes):
            _repeat_again(builder, hashes)
        # Self-attention and cross-attention can have the same operators and weights.
        pairs = [group for group in builder.groups() if group.kind == "run" and len(group.children) == 2]
        pairs = [pair for pair in pairs if any(node.onnx_type == "Softmax" for node in pair.nodes())]
        dissolve(builder, {p for p in pairs if len(set(map(self.captions.role, p.subgroups()))) > 1})

    def _new_hashes(self) -> StructuralHash:
        return StructuralHash(self.folding)

    def _count(self, builder: GroupBuilder) -> None:
        count_contents(builder, self.weights)


def _repeat_again(builder: GroupBuilder, hashes: StructuralHash) -> None:
    dissolve(builder, {group for group in builder.groups() if group.kind == "run"})
    find_twins(builder, hashes)
    find_repeat_groups(builder)
