"""The conversions to a lower opset that onnx's converter lacks."""

from __future__ import annotations

from onnx import ModelProto, defs, helper, numpy_helper

from viewer.edit.changes.opset.isolated_node import IsolatedNode, Rewrite
from viewer.ops.schemas import find_schema
from viewer.targets.lowest import FLOOR, lowest_opset
from viewer.targets.meanings import RENAMED_INPUTS

_FIRST_WITH_NEGATIVE_AXES = 11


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
