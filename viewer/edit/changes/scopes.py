"""Finds every field that names a value, and the names that would conflict with a new name."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any

from onnx import FunctionProto, SparseTensorProto

from viewer.edit.changes.change import refusal
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.fields import text
from viewer.ir import Graph, Model, Value


def inside(model: Model, graph: Graph) -> list[Graph]:
    """List a graph and the graphs that can use its values. Training graphs can use the main graph's."""
    training = [each for each in model.graphs if each.top.kind == "training"] if graph is model.main else []
    return graph.with_nested() + training


def around(model: Model, graph: Graph) -> Iterator[Graph]:
    """Yield a graph and then the outer graphs whose values it can use."""
    yield graph
    while graph.parent is not None:
        yield (graph := graph.parent.graph)
    if graph.kind == "training":
        yield model.main


def name_conflicts(model: Model, graph: Graph, name: str) -> list[Value]:
    """List the values that conflict with this name in this graph. Values in sibling branches do not."""
    graphs = dict.fromkeys((*around(model, graph), *inside(model, graph)))
    return [value for each in graphs for value in each.values if value.name == name]


def meaning(model: Model, graph: Graph, name: str) -> Value | None:
    """Resolve a name in a graph's annotations to its last definition in the nearest graph."""
    found = (value for each in around(model, graph) for value in reversed(each.values) if value.name == name)
    return next(found, None)


def free_name(name: str, taken: Container[str]) -> str:
    found, number = name, 1
    while not found or found in taken:
        number += 1
        found = f"{name}_{number}"
    return found


def claim_name(name: str, taken: set[str]) -> str:
    """Return a free name, and add it to `taken`."""
    taken.add(found := free_name(name, taken))
    return found


def forget_name(draft: Draft, graph: Graph, name: str, owner: Value | None) -> None:
    """Delete the stored types and annotations of a name, wherever the name refers to `owner`."""
    model = draft.source.model
    for each in inside(model, graph):
        proto = draft.graph_proto(each)
        if _annotations(proto, name) and meaning(model, each, name) is owner:
            remove_where(proto.value_info, lambda info: text(info.name) == name)
            if not isinstance(proto, FunctionProto):
                remove_where(proto.quantization_annotation, lambda note: text(note.tensor_name) == name)


def _annotations(proto: Any, name: str) -> list[Place]:
    """List the stored types and quantisation annotations of a graph that have this name."""
    places: list[Place] = [(info, "name") for info in proto.value_info]
    for note in getattr(proto, "quantization_annotation", ()):
        places += [(note, "tensor_name"), *((e, "value") for e in note.quant_parameter_tensor_names)]
    return [place for place in places if text(_get(*place)) == name]


def check_writable(draft: Draft, value: Value) -> None:
    """Raise an error if a value's name is not UTF-8. Protobuf reads such names but cannot assign them."""
    if "\\" not in value.name:
        return  # No byte was escaped when the name was read.
    if any(isinstance(_get(*place), bytes) for place in _places(draft, value)):
        raise refusal(f"The name {value.name} is not valid UTF-8. Rename it first.")


def rename_value(draft: Draft, value: Value, name: str) -> None:
    """Rename a value everywhere. The caller must have checked that the name is free."""
    for holder, field in list(_places(draft, value)):
        if isinstance(field, int):
            holder[field] = name
        else:
            setattr(holder, field, name)


def is_bound_in_training(draft: Draft, value: Value) -> bool:
    return any(_bindings(draft, value))


Place = tuple[Any, str | int]
"""A message and a field's name, or a list and a position."""


def _get(holder: Any, field: str | int) -> Any:
    return holder[field] if isinstance(field, int) else getattr(holder, field)


def _places(draft: Draft, value: Value) -> Iterator[Place]:
    model, home = draft.source.model, draft.graph_proto(value.graph)
    by_name: list[Place] = list(_bindings(draft, value))
    nodes = [use.node for use in value.uses]
    yield from ((draft.node_proto(node).input, slot) for node, slot in value.uses)
    if value.producer is not None:
        nodes.append(value.producer)
        yield draft.node_proto(value.producer).output, value.producer.outputs.index(value)
    elif isinstance(home, FunctionProto):
        by_name += [(home.input, slot) for slot in range(len(home.input))]
    else:
        by_name += [(info, "name") for info in home.input]
    if (stored := draft.initializer_proto(value)) is not None:
        yield stored.values if isinstance(stored, SparseTensorProto) else stored, "name"
    for node in nodes:
        configurations = getattr(draft.node_proto(node), "device_configurations", ())
        by_name += [(spec, "tensor_name") for each in configurations for spec in each.sharding_spec]
    for graph in inside(model, value.graph):
        proto = draft.graph_proto(graph)
        for slot in (slot for slot, output in enumerate(graph.outputs) if output is value):
            yield (proto.output, slot) if isinstance(proto, FunctionProto) else (proto.output[slot], "name")
        if (notes := _annotations(proto, value.name)) and meaning(model, graph, value.name) is value:
            by_name += notes
    yield from (place for place in by_name if text(_get(*place)) == value.name)


def _bindings(draft: Draft, value: Value) -> Iterator[Place]:
    """Yield the training bindings that name a value. A binding maps a weight (key) to an output (value)."""
    model = draft.source.model
    graphs = (graph for graph in model.graphs if graph.kind == "training")
    for training in draft.proto.training_info:
        start = next(graphs) if training.HasField("initialization") else None
        step = next(graphs) if training.HasField("algorithm") else model.main
        for entries, producer in ((training.initialization_binding, start), (training.update_binding, step)):
            for field, graph in (("key", step), ("value", producer)):
                if graph is not None and meaning(model, graph, value.name) is value:
                    yield from ((e, field) for e in entries if text(getattr(e, field)) == value.name)
