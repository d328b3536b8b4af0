"""Removes nodes and initializers from a draft, together with everything that only they use."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from onnx import GraphProto, NodeProto

from viewer.edit.changes.change import refusal
from viewer.edit.changes.scopes import claim_name
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.fields import text
from viewer.ir import Graph, Node, Value
from viewer.lint.finding import quoted
from viewer.lint.waste.unused import graph_outputs, referenced_names


def require_unique_names(draft: Draft) -> None:
    """Raise an error unless value names are unique, because values are deleted and redirected by name."""
    for graph in draft.source.model.graphs:
        for name, count in Counter(value.name for value in graph.values).items():
            if name and count > 1:
                raise refusal(
                    f"{count} values are called {quoted(name)}, so it is unclear which one is read. "
                    "Fix that first: `viewer check` lists them."
                )


def rename_sharded(node: NodeProto, names: Mapping[str, str]) -> None:
    """Rename tensors in a node's device configurations, which refer to its inputs and outputs by name."""
    for configuration in node.device_configurations:
        for spec in configuration.sharding_spec:
            if spec.tensor_name in names:
                spec.tensor_name = names[spec.tensor_name]


class Pruning:
    """Collects removals. Nothing is deleted until `finish`, so the draft's IR stays usable until then."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        model = draft.source.model
        self.outputs = graph_outputs(model)
        self._spoken_for = referenced_names(draft.source)
        self._reads = Counter({value: len(value.uses) for value in model.values})
        self._reads.update(value for graph in model.graphs for value in graph.outputs)
        self._inputs: dict[Node, list[Value | None]] = {}
        self._stand_ins: dict[Value, Value] = {}
        self._nodes: set[Node] = set()
        self._initializers: set[Value] = set()
        self._untyped: set[Value] = set()
        self._replacements: dict[Node, list[NodeProto]] = {}
        self._loosened: list[Value] = []
        self._names: dict[Graph, set[str]] = {}
        self._taken = {value.name for value in model.values}

    def fresh_name(self, stem: str) -> str:
        return claim_name(stem, self._taken)

    def inputs(self, node: Node) -> list[Value | None]:
        """Return the node's inputs after the changes so far."""
        return self._inputs.setdefault(node, list(node.inputs))

    def rewire(self, node: Node, slot: int, value: Value | None) -> None:
        """Record a new input without changing the protobuf. Use None for a value that is not in the IR."""
        inputs = self.inputs(node)
        self._release([inputs[slot]])
        inputs[slot] = value
        if value:
            self._reads[value] += 1

    def redirect(self, old: Value, new: Value) -> bool:
        """Make the consumers of `old` use `new`. Return False if a subgraph shadows the name of `new`."""
        new = self.standing_for(new)
        readers = [use for use in old.uses if use.node not in self._nodes]
        if any(self._is_hidden(new, use.node.graph) for use in readers):
            return False
        for node, slot in readers:
            if self.inputs(node)[slot] is old:
                self.rewire(node, slot, new)
                self._draft.node_proto(node).input[slot] = new.name
                rename_sharded(self._draft.node_proto(node), {old.name: new.name})
        self._stand_ins[old] = new
        return True

    def standing_for(self, value: Value) -> Value:
        while value in self._stand_ins:
            value = self._stand_ins[value]
        return value

    def is_read(self, value: Value) -> bool:
        return self._reads[value] > 0 or value.name in self._spoken_for

    def replace(self, node: Node, nodes: list[NodeProto]) -> None:
        """Replace a node by nodes that produce its outputs, and that use no other existing values than it
        does.
        """
        self._replacements[node] = nodes

    def remove_keeping_inputs(self, node: Node) -> None:
        """Remove a node but keep its input's producer, which now produces the node's output."""
        self._inputs[node] = []
        self.remove(node)

    def forget_type(self, value: Value) -> None:
        self._untyped.add(value)

    def remove_initializer(self, value: Value) -> None:
        self._initializers.add(value)

    def remove_if_unread(self, values: Iterable[Value]) -> None:
        """Remove those of the values that have no consumer, and what only they need."""
        self._loosened += values

    def remove(self, node: Node) -> None:
        if node in self._nodes:
            return
        bodies = [graph for body in node.subgraphs for graph in body.with_nested()]
        for each in {node, *(inner for graph in bodies for inner in graph.nodes)} - self._nodes:
            self._nodes.add(each)
            self._release(self.inputs(each))
        self._release(value for graph in bodies for value in graph.outputs)

    def finish(self, *, still_made: Iterable[Value] = ()) -> None:
        """Apply the removals.

        `still_made` are outputs that now have a new producer. Refresh the draft next.
        """
        self._remove_unread()
        nodes: dict[Graph, set[Node]] = defaultdict(set)
        names: dict[Graph, set[str]] = defaultdict(set)
        for node in (*self._nodes, *self._replacements):
            nodes[node.graph].add(node)
        results = {value for node in self._nodes for value in node.outputs if value}
        for value in results.difference(still_made) | self._initializers:
            names[value.graph].add(value.name)
        for value in self._untyped:
            _delete(self._draft.graph_proto(value.graph).value_info, "name", {value.name})
        for graph in {*nodes, *names}:
            self._cut(graph, nodes[graph], names[graph])

    def _release(self, values: Iterable[Value | None]) -> None:
        for value in filter(None, values):
            self._reads[value] -= 1
            self._loosened.append(value)

    def _remove_unread(self) -> None:
        while self._loosened:
            value = self._loosened.pop()
            if self.is_read(value) or value.is_input:
                continue
            if value.initializer:
                self.remove_initializer(value)
            elif value.producer and not any(map(self.is_read, filter(None, value.producer.outputs))):
                self.remove(value.producer)

    def _cut(self, graph: Graph, nodes: set[Node], names: set[str]) -> None:
        proto = self._draft.graph_proto(graph)
        for position in reversed(range(len(graph.nodes))):
            if (node := graph.nodes[position]) in nodes:
                del proto.node[position]
                for new in reversed([] if node in self._nodes else self._replacements[node]):
                    proto.node.insert(position, new)
        _delete(proto.value_info, "name", names)
        if isinstance(proto, GraphProto):
            _delete(proto.initializer, "name", names)
            _delete(proto.input, "name", names)  # IR 3 lists its weights there.
            _delete(proto.quantization_annotation, "tensor_name", names)
            remove_where(proto.sparse_initializer, lambda each: text(each.values.name) in names)

    def _is_hidden(self, value: Value, graph: Graph) -> bool:
        while graph is not value.graph and graph.parent:
            if graph not in self._names:
                self._names[graph] = {each.name for each in graph.values}
            if value.name in self._names[graph]:
                return True
            graph = graph.parent.graph
        return False


def _delete(entries: Any, field: str, names: set[str]) -> None:
    if names:
        remove_where(entries, lambda each: text(getattr(each, field)) in names)
