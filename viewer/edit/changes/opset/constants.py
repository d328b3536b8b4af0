"""Converts Constant nodes, which accept more attributes and types in newer opsets."""

from __future__ import annotations

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from viewer.edit.changes.opset.isolated_node import failure
from viewer.edit.draft import Draft, attribute_tensor
from viewer.ops.schemas import find_schema
from viewer.targets.instances import ResolvedInstance
from viewer.targets.spelling import schema_spelling

FIRST_WITH_INTEGERS = 9
_FLOATS = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)


def plain_constant(site: ResolvedInstance, opset: int) -> NodeProto | None:
    """Return the Constant with its value as a tensor attribute, or None if it needs no change."""
    schema = find_schema("", "Constant", max(opset, FIRST_WITH_INTEGERS))
    spelling = schema_spelling(site.type_of(site.node.outputs[0])) if site.node.outputs else None
    if schema and spelling and spelling not in schema.outputs[0].types and opset < (site.opset or 0):
        raise failure(site, opset, f"in that opset, a Constant cannot hold {spelling[len('tensor(') : -1]}")
    proto = site.source.node_proto(site.node)
    known = find_schema("", "Constant", opset)
    if known is None or all(each.name in known.attributes for each in proto.attribute):
        return None
    for name, given in site.attributes().items():
        attribute = type(given)()
        attribute.CopyFrom(given)
        attribute.name = name
        if (tensor := attribute_tensor(attribute)) is not None:
            return helper.make_node("Constant", [], proto.output, value=tensor)
    raise failure(site, opset, "in that opset, a Constant holds only a dense tensor")


def store_integers(draft: Draft, sites: list[ResolvedInstance], opset: int) -> bool:
    """Convert non-float Constants, which need opset 9. Return whether any became an initializer."""
    found = {}
    for site in sites:
        attribute = site.attributes().get("value")
        if site.operator == "Constant" and attribute and attribute.t.data_type not in _FLOATS:
            found[site.node] = site, attribute.t
    taken, has_stored = {value.name for value in draft.source.model.values}, False
    changes = [(site, draft.node_proto(node), tensor) for node, (site, tensor) in found.items()]
    for site, node, tensor in reversed(changes):
        graph, name = draft.graph_proto(site.node.graph), node.output[0]
        position = site.node.graph.nodes.index(site.node)
        inner = f"{name}_value"
        while inner in taken:
            inner += "_"
        taken.add(inner)
        if not isinstance(graph, GraphProto) or node.attribute[0].ref_attr_name:
            graph.node.insert(position + 1, helper.make_node("Cast", [inner], [name], to=tensor.data_type))
            node.attribute[0].t.CopyFrom(_as_float(draft, site, tensor, opset))
            node.output[0] = inner
            continue
        has_stored, is_output = (
            True,
            site.node.graph.parent and site.node.outputs[0] in site.node.graph.outputs,
        )
        graph.initializer.append(tensor)
        graph.initializer[-1].name = inner if is_output else name
        if is_output:  # Runtimes require a node to produce a subgraph's output.
            node.op_type, node.input[:] = "Identity", [inner]
            node.ClearField("attribute")
        else:
            del graph.node[position]
    return has_stored


def _as_float(draft: Draft, site: ResolvedInstance, tensor: TensorProto, opset: int) -> TensorProto:
    """Convert values to float64, to be cast back. This is for functions, which have no initializers."""
    values = draft.array(tensor)
    is_own = not draft.node_proto(site.node).attribute[0].ref_attr_name
    if (
        not is_own
        or opset < 6
        or values.dtype.kind not in "iub"
        or np.any(abs(values.astype(float)) >= 2**53)
    ):
        raise failure(site, opset, "it needs opset 9, since a Constant holds only floats before")
    return numpy_helper.from_array(values.astype(np.float64))
