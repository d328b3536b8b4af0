"""Merges onnxslim's result into the draft.

onnxslim keeps little except the graph structure. So each remaining part is copied from the draft, with its
doc strings, metadata and unknown fields, and only the changes come from onnxslim.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from google.protobuf.message import Message
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from viewer.edit.changes.pruning import rename_sharded
from viewer.edit.changes.slimming.guards import PLACEHOLDERS, Guards, rename_inside
from viewer.edit.draft import Draft
from viewer.edit.protos import copied
from viewer.ir import Graph, Node


class _RenamingScope(NamedTuple):
    old_names: set[str]
    names: set[str]
    proto: GraphProto


class Adoption:
    def __init__(self, draft: Draft, guards: Guards, hidden: set[str], stale: set[str]) -> None:
        """`hidden` names the weights that onnxslim saw as inputs. `stale` names values with wrong shapes."""
        self._draft, self._guards, self._hidden, self._stale = draft, guards, hidden, stale
        self._weights: dict[str, list[TensorProto]] = {}
        self._producers: dict[tuple[str, ...], NodeProto] = {}
        for graph in draft.source.model.main.with_nested():
            proto = draft.body_proto(graph)
            self._producers.update({(node.op_type, *node.output): node for node in proto.node})
            for tensor in proto.initializer:
                self._weights.setdefault(tensor.name, []).append(tensor)

    def graph(self, old: Graph, new: GraphProto, outer: tuple[_RenamingScope, ...] = ()) -> GraphProto:
        before = self._draft.body_proto(old)
        made = copied(before, "node", "initializer", "value_info")
        if outer:
            self._remove_relays(new)
            for info, other in zip((*made.input, *made.output), (*new.input, *new.output), strict=True):
                info.name = other.name
        else:
            _fill(made.initializer, (each for each in before.initializer if each.name in self._hidden))
            fed = {value.name for value in old.inputs}  # IR 3 lists its weights too.
            made.ClearField("input")
            _fill(made.input, (each for each in before.input if each.name in fed))
        names = {each.name for each in (*made.input, *made.initializer)}
        names.update(name for node in new.node for name in node.output)
        scopes = (*outer, _RenamingScope({value.name for value in old.values}, names, made))
        for tensor in new.initializer:
            # onnxslim copies an outer weight into each subgraph that uses it.
            home = next((each for each in reversed(scopes) if tensor.name in each.old_names), scopes[-1])
            if tensor.name not in home.names:
                home.names.add(tensor.name)
                home.proto.initializer.add().CopyFrom(self._tensor(tensor))
        for node in new.node:
            made.node.add().CopyFrom(self._node(node, scopes))
        _fill(made.value_info, self._infos(before, [] if outer else new.value_info, made, names))
        return made

    def _remove_relays(self, graph: GraphProto) -> None:
        """Remove the added Identity nodes, unless a subgraph would output a weight or an outer value."""
        outputs, inputs = {info.name for info in graph.output}, {info.name for info in graph.input}
        free = inputs.union(name for node in graph.node for name in node.output) - outputs
        names = {}
        for position in reversed(range(len(graph.node))):
            node = graph.node[position]
            if node.name in self._guards.relays and node.output[0] in outputs and node.input[0] in free:
                source, result = node.input[0], node.output[0]
                names.update({result: source} if source in inputs else {source: result})
                free.remove(source)
                del graph.node[position]
        rename_inside(graph, names)

    def _tensor(self, new: TensorProto) -> TensorProto:
        for old in self._weights.get(new.name, ()):
            is_alike = (old.data_type, old.dims) == (new.data_type, new.dims)
            if is_alike and _contents(self._draft.whole(old)) == _contents(new):
                return old
        return new

    def _infos(
        self, before: GraphProto, inferred: Iterable[ValueInfoProto], made: GraphProto, names: set[str]
    ) -> Iterable[ValueInfoProto]:
        """Return the value_info of the remaining values.

        In the main graph, onnxslim supplies missing shapes.
        """
        ports = {info.name for info in (*made.input, *made.output)} | self._hidden
        infos = {e.name: e for e in inferred if e.type.tensor_type.elem_type and e.name not in ports}
        for old in before.value_info:
            info = copied(old)
            if old.name in self._stale and old.name in infos:
                info.type.CopyFrom(infos[old.name].type)
            elif old.name in self._stale and info.type.HasField("tensor_type"):
                info.type.tensor_type.ClearField("shape")
            infos[old.name] = info
        return [info for name, info in infos.items() if name in names]

    def _node(self, new: NodeProto, scopes: tuple[_RenamingScope, ...]) -> NodeProto:
        old = self._guards.nodes.get(new.name)
        inputs = [name for name in new.input if name not in self._guards.inputs]
        if old and new.domain == PLACEHOLDERS:
            inputs, captured = inputs[: len(old.inputs)], inputs[len(old.inputs) :]
            self._rename_captures(old, captured)
            made = copied(self._draft.node_proto(old))
        elif old and old.op_type == new.op_type:
            made = copied(self._draft.node_proto(old), "attribute")
            _fill(made.attribute, (self._attribute(old, each, scopes) for each in new.attribute))
        else:
            made = copied(new)
            # A fused node gets the doc string and metadata of the node whose output it produces.
            if (last := self._producers.get((new.op_type, *new.output))) is not None:
                made = copied(last, "attribute", "device_configurations")
                made.name = new.name
                _fill(made.attribute, new.attribute)
        for was, now in ((made.input, inputs), (made.output, list(new.output))):
            rename_sharded(made, dict(zip(was, now, strict=False)))
            was[:] = now
        return made

    def _rename_captures(self, node: Node, names: list[str]) -> None:
        inside = {graph for body in node.subgraphs for graph in body.with_nested()}
        for value, name in zip(node.captures, names, strict=True):
            for reader, slot in value.uses:
                if reader.graph in inside:
                    self._draft.node_proto(reader).input[slot] = name
            for graph in inside:
                for info, output in zip(self._draft.body_proto(graph).output, graph.outputs, strict=True):
                    if output is value:
                        info.name = name

    def _attribute(
        self, node: Node, new: AttributeProto, scopes: tuple[_RenamingScope, ...]
    ) -> AttributeProto:
        old = next((each for each in self._draft.node_proto(node).attribute if each.name == new.name), None)
        if old is None:
            return new
        if body := next((each for each in node.subgraphs if each.parent_attribute == new.name), None):
            made: AttributeProto = copied(old, "g")
            made.g.CopyFrom(self.graph(body, new.g, scopes))
            return made
        is_same = old.type == new.type and helper.get_attribute_value(old) == helper.get_attribute_value(new)
        return old if is_same or new.type == AttributeProto.TENSOR else new


def _contents(tensor: TensorProto) -> object:
    if tensor.data_type == TensorProto.STRING:
        return list(tensor.string_data)
    return numpy_helper.to_array(tensor).tobytes()


def _fill(repeated: Any, messages: Iterable[Message]) -> None:
    for message in messages:
        repeated.add().CopyFrom(message)
