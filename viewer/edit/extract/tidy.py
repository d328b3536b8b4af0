"""Fixes the formal errors in a new cut that onnx's checker would reject. The results do not change."""

from __future__ import annotations

from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    SparseTensorProto,
    defs,
    helper,
    numpy_helper,
)

from viewer.edit.draft import Draft
from viewer.edit.extract.names import free_name
from viewer.formats.onnx.attributes import attribute_type
from viewer.formats.onnx.fields import opset_versions
from viewer.ir import Graph, Model, Value
from viewer.run.arrays import numpy_dtype, stored_array

_SPARSE_CONSTANTS = 11
"""The first opset in which a Constant can hold a sparse tensor. Its result is dense."""
_MOST_DENSE_ELEMENTS = 1 << 24
_INITIALIZERS_ALONE = 4
"""The first IR version in which an initializer need not be an input."""
_FUNCTIONS = 8


def tidy(draft: Draft) -> None:
    model, proto = draft.refresh().model, draft.proto
    tops = _reached(model)
    taken = {value.name for value in model.values}
    for top in tops:
        for graph in top.with_nested():
            _tidy_nodes(draft, graph)
            if isinstance(body := draft.graph_proto(graph), GraphProto):
                _tidy_graph(graph, body, taken)
        holder = draft.graph_proto(top)
        _import_opsets(holder if isinstance(holder, FunctionProto) else proto, top, model)
    kept = {id(draft.graph_proto(top)) for top in tops}
    for at, function in reversed(list(enumerate(proto.functions))):
        if id(function) not in kept:
            del proto.functions[at]
    proto.ir_version = max(proto.ir_version, _FUNCTIONS if proto.functions else _INITIALIZERS_ALONE)
    if any(
        value.initializer and value.initializer.stored_count is not None
        for value in draft.refresh().model.values
    ):
        present_as_dense(draft)
        draft.refresh()


def _reached(model: Model) -> list[Graph]:
    """List the main graph and the functions that it calls, directly or indirectly."""
    tops = [model.main]
    for top in tops:
        called = (node.function for graph in top.with_nested() for node in graph.nodes if node.function)
        tops += [function for function in dict.fromkeys(called) if function not in tops]
    return tops


def _tidy_nodes(draft: Draft, graph: Graph) -> None:
    if graph.sorted_nodes != graph.nodes:
        places = {id(draft.node_proto(node)): place for place, node in enumerate(graph.sorted_nodes)}
        draft.graph_proto(graph).node.sort(key=lambda proto: places[id(proto)])
    taken, seen = {node.name for node in graph.nodes}, set()
    for node in graph.nodes:
        proto = draft.node_proto(node)
        if node.name and node.name in seen:
            proto.name = free_name(node.name, taken)
            taken.add(proto.name)
        seen.add(node.name)
        if proto.domain == "ai.onnx":
            proto.domain = ""
        for attribute in proto.attribute:
            if not attribute.type:
                attribute.type = getattr(AttributeProto, attribute_type(attribute).upper())


def _tidy_graph(graph: Graph, proto: GraphProto, taken: set[str]) -> None:
    proto.name = graph.name or graph.parent_attribute or "cut"
    fed = {value.name for value in graph.inputs}
    for at, info in reversed(list(enumerate(proto.input))):
        # IR 3 lists weights among the inputs. In a later version they would have to be fed.
        if isinstance(info.name, str) and info.name not in fed:
            del proto.input[at]
    for info, value in zip(proto.output, graph.outputs, strict=True):
        # A subgraph cannot output an outer value, and shape inference fails if it outputs a weight.
        is_weight = not (value.producer or value.is_input)
        if graph.parent and (value.graph is not graph or (is_weight and not graph.parent.domain)):
            name = free_name(value.name, taken)
            taken.add(name)
            proto.node.add(op_type="Identity", input=[info.name], output=[name])
            info.name = name


def _import_opsets(holder: ModelProto | FunctionProto, top: Graph, model: Model) -> None:
    versions = opset_versions(holder.opset_import)
    for domain in dict.fromkeys(node.domain for graph in top.with_nested() for node in graph.nodes):
        # Before IR 3 there were no opset imports, and every operator had version 1.
        usual = defs.onnx_opset_version() if not domain and model.ir_version >= 3 else 1
        versions.setdefault(domain, model.opsets.get(domain, usual))
    if list(versions.items()) != [(entry.domain, entry.version) for entry in holder.opset_import]:
        holder.ClearField("opset_import")
        for domain, version in versions.items():
            holder.opset_import.add(domain=domain, version=version)


def present_as_dense(draft: Draft) -> None:
    """Turn sparse initializers into Constant nodes, or else dense initializers. Refresh the draft next.

    onnx's full check rejects a sparse initializer as an operand of any standard operator.
    """
    for value in draft.source.model.values:
        sparse, graph = draft.initializer_proto(value), draft.graph_proto(value.graph)
        if not (
            isinstance(sparse, SparseTensorProto) and isinstance(graph, GraphProto) and _is_refused(value)
        ):
            continue
        if value.initializer is None or value.initializer.storage.problem:
            continue
        if not value.is_input and value.graph.opsets.get("", 0) >= _SPARSE_CONSTANTS:
            graph.node.insert(0, helper.make_node("Constant", [], [value.name], sparse_value=sparse))
        elif value.initializer.count <= _MOST_DENSE_ELEMENTS and (dtype := value.initializer.dtype):
            array = stored_array(draft.source, value)
            assert array is not None
            graph.initializer.append(numpy_helper.from_array(array.astype(numpy_dtype(dtype)), value.name))
        else:
            continue
        del graph.sparse_initializer[[id(each) for each in graph.sparse_initializer].index(id(sparse))]


def _is_refused(value: Value) -> bool:
    if value.declared:
        return value.declared.kind == "tensor"
    return any(not use.node.domain for use in value.uses)
