"""Replaces the draft's main graph with the extracted region."""

from __future__ import annotations

from collections.abc import Mapping

from onnx import AttributeProto, GraphProto, NodeProto, SparseTensorProto, TensorProto

from viewer.edit.draft import Draft
from viewer.edit.extract.names import free_name, name_values
from viewer.edit.extract.ports import Ports
from viewer.edit.extract.region import Region
from viewer.formats.onnx.fields import domain_name, text
from viewer.ir import Graph, Node, Value
from viewer.shapes.calls import Arguments, call_arguments


def assemble(draft: Draft, region: Region, ports: Ports) -> None:
    nodes = sorted(region.nodes, key=lambda node: node.index)
    names = name_values(region, nodes)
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
                proto.output[slot] = free_name(names[made], taken)
                taken.add(proto.output[slot])
    _replace_graph(draft, region.graph, cut)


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
    found: dict[Graph, Mapping[str, AttributeProto]] = {}
    defaults = getattr(draft.graph_proto(region.graph.top), "attribute_proto", ())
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
    proto: NodeProto = draft.node_proto(node)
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
    proto = draft.graph_proto(graph)
    assert isinstance(proto, GraphProto)
    own = {value.name: names[value] for value in reversed(graph.values)}
    for info in (*proto.input, *proto.value_info):
        info.name = own.get(text(info.name), text(info.name))
    for info, value in zip(proto.output, graph.outputs, strict=True):
        info.name = names[value]
    for value in graph.values:
        _named_weight(draft, value, names)
    for node in graph.nodes:
        _rewire(draft, node, names, given)
