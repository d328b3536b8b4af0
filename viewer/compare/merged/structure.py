"""The groups of a merged model. Layers are identical only if they changed in the same way."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from viewer.compare.merged.changes import Change
from viewer.compare.merged.model import Merged
from viewer.grouping import Structure
from viewer.grouping.builder import GroupBuilder
from viewer.grouping.contents import parameters_of
from viewer.grouping.folding import Folding
from viewer.grouping.structural_hash import StructuralHash
from viewer.ir import Node, Value


class MergedStructure(Structure):
    _makes_copies = False  # The changes of a layer are not part of its nodes.

    def __init__(self, merged: Merged, changes: Iterable[Change]) -> None:
        super().__init__(merged.model, merged.keys)
        self._grafted = merged.grafted
        self._marks: dict[Node, set[Hashable]] = {}
        for change in changes:
            part = change.part
            for node in [use.node for use in part.uses] if isinstance(part, Value) else [part]:
                while isinstance(node, Node):
                    self._marks.setdefault(self.folding.host(node), set()).add(change.signature)
                    node = node.graph.parent

    def _new_hashes(self) -> StructuralHash:
        return _ChangeAwareHash(self.folding, self._marks)

    def _count(self, builder: GroupBuilder) -> None:
        """Count nodes and parameters. A group that both models have gets the counts of the new model."""
        super()._count(builder)
        for group in builder.groups()[1:]:
            kept = [node for node in group.nodes() if node not in self._grafted]
            if 0 < len(kept) < group.node_count:
                group.node_count, group.parameters = len(kept), parameters_of(builder, self.weights, kept)


class _ChangeAwareHash(StructuralHash):
    def __init__(self, folding: Folding, marks: dict[Node, set[Hashable]]) -> None:
        super().__init__(folding)
        self._marks = marks

    def of_node(self, node: Node) -> int:
        return self.number((super().of_node(node), frozenset(self._marks.get(node, ()))))
