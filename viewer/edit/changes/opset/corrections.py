"""Where onnx's converter gives up without need, or gives a valid node that computes something else."""

from __future__ import annotations

from onnx import ModelProto, helper

from viewer.analysis.operators.schemas import find_schema
from viewer.analysis.targets.lowest import FLOOR, lowest_opset
from viewer.analysis.targets.sites import Site

_FIRST_WITH_NEGATIVE_AXES = 11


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
