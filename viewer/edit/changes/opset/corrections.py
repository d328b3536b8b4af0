"""Where onnx's converter gives up without need, or gives a valid node that computes something else."""

from __future__ import annotations

from onnx import ModelProto, helper

from viewer.analysis.operators.schemas import find_schema
from viewer.analysis.targets.lowest import FLOOR, lowest_opset
from viewer.analysis.targets.sites import Site

_FIRST_WITH_NEGATIVE_AXES = 11
_FIRST_BY_CHANNEL = 21


def relabelled(site: Site, alone: ModelProto, opset: int) -> ModelProto | None:
    """The same node at a lower opset, if it uses nothing newer. The converter lacks many such steps."""
    op_type, before = site.node.op_type, site.opset or 0
    own, older = find_schema("", op_type, before), find_schema("", op_type, opset)
    lowest = lowest_opset([site], before).opset
    if own is None or older is None or lowest is None or not max(lowest, FLOOR) <= opset < before:
        return None
    if opset < _FIRST_WITH_NEGATIVE_AXES <= before:
        return None
    model = ModelProto()
    model.CopyFrom(alone)
    model.opset_import[0].version = opset
    node, given = model.graph.node[0], site.attributes()
    node.ClearField("attribute")
    for name, described in own.attributes.items():
        default = described.default_value if described.default_value.type else None
        if (attribute := given.get(name, default)) is None:
            continue
        value = helper.get_attribute_value(attribute)
        # An attribute that the older version lacks behaved there as its default does here.
        implied = older.attributes[name].default_value if name in older.attributes else default
        is_implied = implied is not None and implied.type and value == helper.get_attribute_value(implied)
        if not is_implied or (name in given and name in older.attributes):
            node.attribute.append(attribute)
            node.attribute[-1].name = name
            if (op_type, name) == ("GridSample", "mode") and opset < 20 and value in (b"linear", b"cubic"):
                node.attribute[-1].s = b"bi" + value
    return model


def correct_rounding(site: Site, model: ModelProto) -> str:
    """ONNX Runtime's first Resize rounds up on an axis that shrinks. Returns what stays in doubt."""
    if (site.node.op_type, site.opset, site.word("mode", "nearest")) != ("Resize", 10, "nearest"):
        return ""
    scales = [each for each in site.elements(site.input(1)) or () if isinstance(each, float)]
    if not scales or min(scales) < 1 < max(scales):
        return "A nearest Resize may pick other samples where it shrinks an axis. Compare the results."
    for attribute in (each for node in model.graph.node for each in node.attribute):
        if attribute.name == "nearest_mode" and min(scales) < 1:
            attribute.s = b"ceil"
    return ""


def spread_over_channels(site: Site, model: ModelProto) -> None:
    """From opset 21, GroupNormalization has a scale and a bias for each channel, not for each group."""
    node, groups = model.graph.node[-1], site.attributes().get("num_groups")
    is_crossing = (site.opset or 0) < _FIRST_BY_CHANNEL <= model.opset_import[0].version
    if node.op_type != "GroupNormalization" or not is_crossing or len(model.graph.node) > 1 or groups is None:
        return
    steps = [
        helper.make_node("Constant", [], ["groups"], value_ints=[groups.i]),
        helper.make_node("Constant", [], ["column"], value_ints=[-1, 1]),
        helper.make_node("Constant", [], ["flat"], value_ints=[-1]),
        helper.make_node("Shape", node.input[:1], ["channels"], start=1, end=2),
        helper.make_node("Div", ["channels", "groups"], ["each"]),
    ]
    for slot, name in enumerate(node.input[1:], 1):
        node.input[slot] = f"{name}_spread"
        steps += [
            helper.make_node("Reshape", [name, "column"], [f"{name}_column"]),
            helper.make_node("Expand", [f"{name}_column", "each"], [f"{name}_table"]),
            helper.make_node("Reshape", [f"{name}_table", "flat"], [node.input[slot]]),
        ]
    for position, step in enumerate(steps):
        model.graph.node.insert(position, step)
