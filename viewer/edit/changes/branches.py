"""Replaces If nodes by the nodes of the branch that they take."""

from __future__ import annotations

from collections.abc import Mapping

from onnx import GraphProto, TensorProto, ValueInfoProto, helper

from viewer.edit.changes.pruning import rename_sharded
from viewer.edit.changes.scopes import around, claim_name
from viewer.edit.draft import Draft
from viewer.edit.protos import copied, remove_where
from viewer.formats.onnx.fields import text
from viewer.ir import Graph, Node, Value

Taken = Mapping[Node, Graph]
"""The branch that each If takes. No If lies in a branch that another does not take."""


def dead_graphs(taken: Taken) -> set[Graph]:
    """Return the branches that are not taken, and the subgraphs inside them."""
    dead = (body for node, live in taken.items() for body in node.subgraphs if body is not live)
    return {graph for body in dead for graph in body.with_nested()}


def inline_branches(draft: Draft, taken: Taken) -> set[str]:
    """Inline the branches, and name the values that lost a consumer. Refresh the draft next."""
    model, dead = draft.source.model, dead_graphs(taken)
    graphs = [graph for graph in model.main.with_nested() if graph not in dead]
    graphs.sort(key=lambda graph: len(list(around(model, graph))))
    names = _new_names(graphs, taken)
    for graph in graphs if names else ():
        _rename(draft, graph, names)
    # A message is copied when it moves, so the innermost graphs go first.
    for graph in reversed(graphs):
        _splice(draft, graph, taken, names)
    nodes = (*taken, *(node for graph in dead for node in graph.nodes))
    read = {value for node in nodes for value in node.inputs if value}
    read.update(value for graph in dead for value in graph.outputs)
    return {names.get(value, value.name) for value in read if value.graph not in dead}


def _new_names(graphs: list[Graph], taken: Taken) -> dict[Value, str]:
    """Give a branch's results the names of the If's outputs, and its other values names that are free."""
    moved = {graph for live in taken.values() for graph in live.with_nested()}
    staying = (graph for graph in graphs if graph not in moved)
    used = {value.name for graph in staying for value in graph.values}
    names: dict[Value, str] = {}
    for graph in filter(moved.__contains__, graphs):
        if graph.parent and graph.parent in taken:
            for inner, outer in zip(graph.outputs, graph.parent.outputs, strict=False):
                if outer and inner.producer and inner.graph is graph:
                    names.setdefault(inner, names.get(outer, outer.name))
        names |= {value: claim_name(value.name, used) for value in graph.values if value not in names}
    return {value: name for value, name in names.items() if name != value.name}


def _rename(draft: Draft, graph: Graph, names: Mapping[Value, str]) -> None:
    scopes = reversed(list(around(draft.source.model, graph)))
    visible = {value.name: value for scope in scopes for value in scope.values}
    renamed = {old: names[value] for old, value in visible.items() if value in names}
    proto = draft.body_proto(graph)
    for node in proto.node:
        for field in (node.input, node.output):
            for slot, name in enumerate(map(text, field)):
                if name in renamed:
                    field[slot] = renamed[name]
        rename_sharded(node, renamed)
    sparse = (each.values for each in proto.sparse_initializer)
    named = (*proto.input, *proto.output, *proto.value_info, *proto.initializer, *sparse)
    places: list[tuple[object, str]] = [(each, "name") for each in named]
    for note in proto.quantization_annotation:
        places += [(note, "tensor_name"), *((each, "value") for each in note.quant_parameter_tensor_names)]
    for holder, field_name in places:
        if (name := text(getattr(holder, field_name))) in renamed:
            setattr(holder, field_name, renamed[name])


def _splice(draft: Draft, graph: Graph, taken: Taken, names: Mapping[Value, str]) -> None:
    proto = draft.body_proto(graph)
    node_names = {node.name for node in graph.nodes if node not in taken}
    for position, node in reversed(list(enumerate(graph.nodes))):
        if node not in taken:
            continue
        live = taken[node]
        body = copied(draft.body_proto(live))
        outputs = [names.get(value, value.name) if value else "" for value in node.outputs]
        results = [names.get(value, value.name) for value in live.outputs]
        _move_stored(body, proto, set(outputs))
        if draft.proto.ir_version < 4 and graph.kind == "main":
            proto.input.extend(map(as_input, body.initializer))
        nodes = list(body.node)
        pairs = zip(results, outputs, strict=False)
        nodes += [helper.make_node("Identity", [old], [new]) for old, new in pairs if new and old != new]
        del proto.node[position]
        for offset, new in enumerate(nodes):
            if new.name:  # ONNX Runtime refuses a graph in which two nodes have one name.
                new.name = claim_name(text(new.name), node_names)
            proto.node.insert(position + offset, new)


def as_input(tensor: TensorProto) -> ValueInfoProto:
    """Describe an initializer of the main graph. Before IR version 4, it must be listed as an input too."""
    return helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)


def _move_stored(body: GraphProto, outer: GraphProto, outputs: set[str]) -> None:
    """Move a branch's initializers, types and annotations."""
    own = {text(name) for node in body.node for name in node.output}
    own.update(text(tensor.name) for tensor in body.initializer)
    remove_where(body.value_info, lambda info: text(info.name) not in own or text(info.name) in outputs)
    outer.value_info.extend(body.value_info)
    outer.quantization_annotation.extend(body.quantization_annotation)
    outer.sparse_initializer.extend(body.sparse_initializer)
    outer.initializer.extend(body.initializer)
