"""The conversions to a lower opset that onnx's converter lacks, including those of Constant nodes."""

from __future__ import annotations

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, defs, helper, numpy_helper

from viewer.edit.changes.opset.isolated_node import IsolatedNode, Rewrite, failure
from viewer.edit.draft import Draft, attribute_tensor
from viewer.edit.protos import copied
from viewer.ops.schemas import find_schema
from viewer.ops.signatures import schema_spelling
from viewer.targets.instances import ResolvedInstance
from viewer.targets.lowest import FLOOR, lowest_opset
from viewer.targets.meanings import RENAMED_INPUTS

_FIRST_WITH_NEGATIVE_AXES = 11
FIRST_WITH_INTEGERS = 9
_FLOATS = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)


def lowered(isolated: IsolatedNode) -> ModelProto | None:
    """Convert an inference-mode Dropout without a mask. Return None to leave the node to onnx's converter."""
    if isolated.node.op_type != "Dropout" or isolated.opset < FLOOR or len(isolated.node.output) > 1:
        return None
    new = Rewrite(isolated)
    if isolated.crosses(12):
        ratio, training = isolated.stored(1), isolated.stored(2)
        if isolated.site.input(2) and (training is None or numpy_helper.to_array(training).any()):
            raise isolated.failure("it needs opset 12, since it may be in training mode")
        new.take("seed")
        del new.node.input[1:]
        if ratio is not None:
            new.put("ratio", float(numpy_helper.to_array(ratio).max(initial=0)))
    return new.finish()


def relabelled(isolated: IsolatedNode) -> ModelProto | None:
    """Return the same node at a lower opset, or None if it uses a newer feature."""
    op_type, before, opset = isolated.node.op_type, isolated.before, isolated.opset
    own, older = find_schema("", op_type, before), find_schema("", op_type, opset)
    lowest = lowest_opset([isolated.site], before).opset
    if own is None or older is None or lowest is None or not max(lowest, FLOOR) <= opset < before:
        return None
    new = Rewrite(isolated)
    _keep_attributes(isolated, new, own, older)
    if not _make_attributes(isolated, new, own, older):
        return None
    model = new.finish()
    count_axes_from_the_front(isolated, model)
    return model


def _keep_attributes(isolated: IsolatedNode, new: Rewrite, own: defs.OpSchema, older: defs.OpSchema) -> None:
    node, given = new.node, isolated.site.attributes()
    node.ClearField("attribute")
    for name, described in own.attributes.items():
        default = described.default_value if described.default_value.type else None
        if (attribute := given.get(name, default)) is None:
            continue
        value = helper.get_attribute_value(attribute)
        if name in older.attributes:
            implied = older.attributes[name].default_value
            if name in given or not implied.type or value != helper.get_attribute_value(implied):
                node.attribute.append(attribute)
                node.attribute[-1].name = name
        # Any other attribute has its default, or a value that `lowest_opset` found to have no effect.
        if (node.op_type, name) == ("GridSample", "mode") and isolated.opset < 20 and value != b"nearest":
            new.put(name, b"bi" + value.removeprefix(b"bi"))


def _make_attributes(isolated: IsolatedNode, new: Rewrite, own: defs.OpSchema, older: defs.OpSchema) -> bool:
    """Turn constant inputs into the attributes of the older opset.

    Return False if a value is not available.
    """
    if len(own.inputs) <= len(older.inputs):
        return True
    for slot, parameter in list(enumerate(own.inputs))[len(older.inputs) : len(new.node.input)]:
        if not new.node.input[slot]:
            continue
        if (stored := isolated.stored(slot)) is None:
            return False
        name = RENAMED_INPUTS.get((own.name, parameter.name), parameter.name)
        if name not in older.attributes:  # A Slice's steps, which are all 1.
            continue
        values, kind = numpy_helper.to_array(stored).ravel().tolist(), older.attributes[name].type
        if not values:
            return False
        if kind == defs.OpSchema.AttrType.FLOAT:
            new.put(name, float(values[0]))
        else:
            new.put(name, values[0] if kind == defs.OpSchema.AttrType.INT else values)
    del new.node.input[len(older.inputs) :]
    bounds = {each.name: each for each in new.node.attribute if own.name == "Clip"}
    if bounds.keys() == {"min", "max"}:  # If min > max, newer opsets use max, but older ones fail.
        bounds["min"].f = min(bounds["min"].f, bounds["max"].f)
    return True


def count_axes_from_the_front(isolated: IsolatedNode, model: ModelProto) -> None:
    """Make negative axes positive. They need opset 11, and onnx's converter does not change them."""
    site, rank = isolated.site, isolated.site.rank(0)
    if not isolated.opset < _FIRST_WITH_NEGATIVE_AXES <= isolated.before or rank is None:
        return
    for node in (each for each in model.graph.node if each.op_type == site.node.op_type):
        for attribute in node.attribute:
            added = {"Unsqueeze": len(attribute.ints), "OneHot": 1}.get(node.op_type, 0)
            if attribute.name == "axis" and attribute.i < 0:
                attribute.i += rank + added
            elif attribute.name == "axes":
                attribute.ints[:] = [each + rank + added if each < 0 else each for each in attribute.ints]
        if node.op_type == "Slice" and len(node.input) > 3 and (stored := isolated.stored(3)) is not None:
            axes = numpy_helper.to_array(stored)
            if (axes < 0).any():
                model.graph.initializer.append(numpy_helper.from_array(axes % rank, "front"))
                node.input[3] = "front"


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
        attribute = copied(given)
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
        has_stored = True
        is_output = site.node.graph.parent and site.node.outputs[0] in site.node.graph.outputs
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
