"""Removes the Constants and initializers that a later one of the same name overrides."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from onnx import GraphProto

from viewer.edit.changes.scopes import remove_where
from viewer.edit.draft import Draft
from viewer.formats.onnx.redefined import superseded
from viewer.ir import Graph


def remove_superseded(draft: Draft, rules: Collection[str]) -> Counter[str]:
    """Remove the overridden definitions, and return their number for each rule."""
    counts: Counter[str] = Counter()
    for graph in reversed(draft.source.model.graphs):
        if "dead-node" in rules:
            counts["dead-node"] += _remove_nodes(draft, graph)
        if "unused-initializer" in rules:
            counts["unused-initializer"] += _remove_initializers(draft, graph)
    if counts.total():
        draft.refresh()
    return counts


def _remove_nodes(draft: Draft, graph: Graph) -> int:
    pairs = {old.producer: new.producer for old, new in superseded(graph).items() if old.producer}
    if pairs:
        # The surviving node may come after its consumers, so it is moved first. The others go last and are
        # cut.
        ranks = {id(draft.node_proto(node)): -1 for node in pairs.values() if node}
        ranks |= {id(draft.node_proto(node)): 1 for node in pairs}
        nodes = draft.graph_proto(graph).node
        nodes.sort(key=lambda proto: ranks.get(id(proto), 0))
        del nodes[-len(pairs) :]
    return len(pairs)


def _remove_initializers(draft: Draft, graph: Graph) -> int:
    proto = draft.graph_proto(graph)
    if not isinstance(proto, GraphProto):
        return 0
    listed = {info.name for info in proto.input}  # In IR 3, an input would remain that a Constant produces.
    gone = {
        id(draft.initializer_proto(old))
        for old, new in superseded(graph).items()
        if old.initializer and (new.initializer or old.name not in listed)
    }
    for tensors in (proto.initializer, proto.sparse_initializer) if gone else ():
        remove_where(tensors, lambda each: id(each) in gone)
    return len(gone)
