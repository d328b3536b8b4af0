"""Replaces the draft's main graph with the extracted region, in a form that onnx's checker accepts."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping

from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    SparseTensorProto,
    TensorProto,
    defs,
    helper,
    numpy_helper,
)

from viewer.edit.changes.scopes import claim_name, free_name
from viewer.edit.draft import Draft
from viewer.edit.extract.ports import Ports
from viewer.edit.extract.region import Region
from viewer.edit.protos import remove_where
from viewer.formats.onnx.attributes import attribute_type
from viewer.formats.onnx.fields import domain_name, opset_versions, text
from viewer.ir import Graph, Model, Node, Value
from viewer.run.arrays import numpy_dtype, stored_array
from viewer.shapes.calls import Arguments, call_arguments

_SPARSE_CONSTANTS = 11
"""The first opset in which a Constant can hold a sparse tensor. Its result is dense."""
_MOST_DENSE_ELEMENTS = 1 << 24
_INITIALIZERS_ALONE = 4
"""The first IR version in which an initializer need not be an input."""
_FUNCTIONS = 8


def assemble(draft: Draft, region: Region, ports: Ports) -> None:
    nodes = sorted(region.nodes, key=lambda node: node.index)
    names = _name_values(region, nodes)
    cut = GraphProto(name=region.graph.name)
    cut.input.extend(ports.describe(value, names[value]) for value in region.inputs)
    cut.output.extend(ports.describe(value, names[value]) for value in region.outputs)
    ends = {*region.inputs, *region.outputs}
    if not ports.is_reshaped:
        # Stored types are the only source for the outputs of unknown operators.
        inner = (value for node in nodes for value in node.outputs if value and value not in ends)
        cut.value_info.extend(ports.describe(value, names[value]) for value in inner if value.declared)
    for value in region.weights:
        if isinstance(tensor := _named_weight(draft, value, names), TensorProto):
            cut.initializer.add().CopyFrom(tensor)
        elif tensor is not None:
            cut.sparse_initializer.add().CopyFrom(tensor)
    arguments = _arguments(draft, region)
    taken = set(names.values())
    for node in nodes:
        given = arguments.get(node.graph.top, {})
        _rewire(draft, node, names, given)
        for graph in (each for body in node.subgraphs for each in body.with_nested()):
            _rewire_graph(draft, graph, names, given)
        proto = cut.node.add()
        proto.CopyFrom(draft.node_proto(node))
        for slot, made in enumerate(node.outputs):
            # A node may be needed for one output while another of its outputs is an input of the cut.
            if made in ends and made in region.inputs:
                proto.output[slot] = claim_name(names[made], taken)
    _replace_graph(draft, region.graph, cut)
    _tidy(draft)


def _replace_graph(draft: Draft, home: Graph, cut: GraphProto) -> None:
    model = draft.proto
    model.graph.CopyFrom(cut)
    model.ClearField("training_info")
    if home.top.kind == "function":
        versions = dict(home.opsets)
        for entry in model.opset_import:
            entry.version = versions.pop(domain_name(entry.domain), entry.version)
        for domain, version in versions.items():
            model.opset_import.add(domain=domain, version=version)


def _arguments(draft: Draft, region: Region) -> dict[Graph, Mapping[str, AttributeProto]]:
    """Return the attributes that are passed to each function in the region's call stack."""
    defaults = getattr(draft.graph_proto(region.graph.top), "attribute_proto", ())
    found: dict[Graph, Mapping[str, AttributeProto]] = {}
    found[region.graph.top] = {default.name: default for default in defaults}
    arguments = Arguments()
    for call in region.calls:
        if call.function:
            arguments = call_arguments(draft.source, call, call.function, arguments)
            found[call.function] = arguments.attributes
    return found


def _named_weight(
    draft: Draft, value: Value, names: Mapping[Value, str]
) -> TensorProto | SparseTensorProto | None:
    if tensor := draft.initializer_proto(value):
        (tensor if isinstance(tensor, TensorProto) else tensor.values).name = names[value]
    return tensor


def _rewire(
    draft: Draft, node: Node, names: Mapping[Value, str], given: Mapping[str, AttributeProto]
) -> None:
    proto = draft.node_proto(node)
    proto.input[:] = [names[value] if value else "" for value in node.inputs]
    proto.output[:] = [names[value] if value else "" for value in node.outputs]
    for at, attribute in reversed(list(enumerate(proto.attribute))):
        if attribute.ref_attr_name in given:
            name = attribute.name
            attribute.CopyFrom(given[attribute.ref_attr_name])
            attribute.name = name
        elif attribute.ref_attr_name:
            del proto.attribute[at]


def _rewire_graph(
    draft: Draft, graph: Graph, names: Mapping[Value, str], given: Mapping[str, AttributeProto]
) -> None:
    proto = draft.body_proto(graph)
    own = {value.name: names[value] for value in reversed(graph.values)}
    for info in (*proto.input, *proto.value_info):
        info.name = own.get(text(info.name), text(info.name))
    for info, value in zip(proto.output, graph.outputs, strict=True):
        info.name = names[value]
    for value in graph.values:
        _named_weight(draft, value, names)
    for node in graph.nodes:
        _rewire(draft, node, names, given)


def _name_values(region: Region, nodes: list[Node]) -> dict[Value, str]:
    """Give each value a unique name, because the original may repeat or shadow names.

    Inputs and outputs have priority, and sibling subgraphs may share names.
    """
    names: dict[Value, str] = {}

    def add(values: Iterable[Value | None], scope: ChainMap[str, None]) -> ChainMap[str, None]:
        new = [value for value in dict.fromkeys(values) if value and value not in names]
        clashing = []
        for value in new:
            if value.name and value.name not in scope:
                names[value], scope[value.name] = value.name, None
            else:
                clashing.append(value)
        for value in clashing:
            names[value] = free_name(value.name, scope)
            scope[names[value]] = None
        return scope

    made = (value for node in nodes for value in node.outputs)
    top = add((*region.inputs, *region.outputs, *region.weights, *made), ChainMap())
    pending = [(body, top) for node in nodes for body in node.subgraphs]
    for graph, outer in pending:
        scope = outer.new_child()
        for value in _fixed_ports(graph):
            names[value], scope[value.name] = value.name, None
        add(graph.values, scope)
        pending += [(body, scope) for node in graph.nodes for body in node.subgraphs]
    names.update({formal: names.get(actual, "") if actual else "" for formal, actual in region.given.items()})
    return names


def _fixed_ports(graph: Graph) -> list[Value]:
    """List the subgraph ports that keep their names, since operators such as BeamSearch need them."""
    if graph.parent is None or not graph.parent.domain:
        return []
    return [value for value in (*graph.inputs, *graph.outputs) if value.graph is graph]


def _tidy(draft: Draft) -> None:
    """Fix the formal errors in a new cut that onnx's checker would reject. The results do not change."""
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
    remove_where(proto.functions, lambda function: id(function) not in kept)
    proto.ir_version = max(proto.ir_version, _FUNCTIONS if proto.functions else _INITIALIZERS_ALONE)
    weights = (value.initializer for value in draft.refresh().model.values if value.initializer)
    if any(tensor.stored_count is not None for tensor in weights):
        _present_as_dense(draft)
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
            proto.name = claim_name(node.name, taken)
        seen.add(node.name)
        if proto.domain == "ai.onnx":
            proto.domain = ""
        for attribute in proto.attribute:
            if not attribute.type:
                attribute.type = getattr(AttributeProto, attribute_type(attribute).upper())


def _tidy_graph(graph: Graph, proto: GraphProto, taken: set[str]) -> None:
    proto.name = graph.name or graph.parent_attribute or "cut"
    fed = {value.name for value in graph.inputs}
    # IR 3 lists weights among the inputs. In a later version they would have to be fed.
    remove_where(proto.input, lambda info: isinstance(info.name, str) and info.name not in fed)
    for info, value in zip(proto.output, graph.outputs, strict=True):
        # A subgraph cannot output an outer value, and shape inference fails if it outputs a weight.
        is_weight = not (value.producer or value.is_input)
        if graph.parent and (value.graph is not graph or (is_weight and not graph.parent.domain)):
            name = claim_name(value.name, taken)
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


def _present_as_dense(draft: Draft) -> None:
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
