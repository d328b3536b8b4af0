"""Choose the options that a node's box shows."""

from __future__ import annotations

from viewer.ir import Attribute, Node

_ACTIVATION = "fused_activation_function"
_PAIRS = {
    "filter": ("filter_height", "filter_width"),
    "stride": ("stride_h", "stride_w"),
    "dilation": ("dilation_h_factor", "dilation_w_factor"),
}
_NEUTRAL: dict[str, object] = {
    **dict.fromkeys(("stride", "dilation"), [1, 1]),  # noqa: RUF024
    **dict.fromkeys(("asymmetric_quantize_inputs", "keep_num_dims", "adj_x", "adj_y", "batch_dims"), 0),
    **dict.fromkeys(("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"), 0),
    "offset": 0,
    "activation": "NONE",
    "depth_multiplier": 1,
    "weights_format": "DEFAULT",
}
_MINOR = ("pot_scale_int16", "quantized_bias_type")


def box_attributes(node: Node) -> list[Attribute]:
    """Put the fused activation first, join each height with its width, and leave out neutral values."""
    rest = {each.name: each for each in node.attributes if each.name not in _MINOR}
    shown = [Attribute("activation", "string", rest.pop(_ACTIVATION).value)] if _ACTIVATION in rest else []
    for name, parts in _PAIRS.items():
        if all(part in rest for part in parts) and "stride_d" not in rest:
            shown.append(Attribute(name, "ints", [rest.pop(part).value for part in parts]))
    return [each for each in (*shown, *rest.values()) if each.value != _NEUTRAL.get(each.name)]
