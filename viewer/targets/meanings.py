"""Where an operator's new version changed what a node means, in ways that its signature does not show."""

from __future__ import annotations

import re
from collections.abc import Callable

from viewer.targets.sites import Site

REVIEWED_UP_TO = 25
"""Beyond this opset, any change to an operator's description is taken to be a change of meaning."""

RENAMED_INPUTS = {("Pad", "constant_value"): "value", ("TopK", "K"): "k"}
"""The attributes that these inputs once were."""

_SOFTMAXES = ("Softmax", "LogSoftmax", "Hardmax")
_POOLS = ("AveragePool", "MaxPool", "LpPool")
_QUANTISERS = ("QuantizeLinear", "DequantizeLinear")
_INDEXED_BY = {"Gather": 1, "Scatter": 1, "OneHot": 0}
_AXES_INPUT = {"Slice": 3, "Squeeze": 1, "Unsqueeze": 1}


def is_rewritten(site: Site, what: str) -> bool:
    """Whether an attribute or a type that an older version lacks has a plain equivalent there."""
    op_type = site.node.op_type
    if op_type == "Constant":  # An initializer can hold what the first Constant could not.
        return bool(re.fullmatch(r"tensor\((u?int(8|16|32|64)|bool|string)\)", what))
    if (op_type, what) == ("GridSample", "mode"):  # linear was called bilinear
        return True
    if (op_type, what) == ("RoiAlign", "coordinate_transformation_mode"):  # Judged by its value, below.
        return True
    if (op_type, what) == ("Reshape", "allowzero"):
        return 0 not in (site.elements(site.input(1)) or [0])
    if (op_type, what) == ("Split", "num_outputs"):
        return _splits_evenly(site)
    return op_type in _QUANTISERS and what == "axis" and _has_one_scale(site)


def changed_meaning(site: Site, version: int) -> str:
    """Why the node would not mean the same before this version of its operator; else empty."""
    if version == 11 and _counts_axes_from_the_end(site) and site.rank(0) is None:
        return "it counts axes from the end of a tensor of unknown rank"
    reason, applies = _CHANGES.get((site.node.op_type, version), ("", None))
    return reason if applies and applies(site) else ""


def has_extra_window(site: Site) -> bool | None:
    """Whether a pool's last window starts past its input, as it could before opset 22. None if unknown."""
    attributes = site.attributes()
    if site.operator not in _POOLS or not site.integer("ceil_mode", 0) or "kernel_shape" not in attributes:
        return False
    kernel, known = attributes["kernel_shape"].ints, site.type_of(site.input(0))
    sizes = ((known and known.shape) or ())[2:]

    def listed(name: str, at: int, default: int) -> int:
        return (
            attributes[name].ints[at] if name in attributes and at < len(attributes[name].ints) else default
        )

    answer: bool | None = False
    for axis, width in enumerate(kernel):
        stride, span = max(listed("strides", axis, 1), 1), (width - 1) * listed("dilations", axis, 1) + 1
        front, back = listed("pads", axis, 0), listed("pads", axis + len(kernel), 0)
        if span - back >= stride:
            continue
        if axis >= len(sizes) or not isinstance(size := sizes[axis], int):
            answer = None
        elif -((span - size - front - back) // stride) * stride >= size + front:
            return True
    return answer


def _counts_axes_from_the_end(site: Site) -> bool:
    attributes = site.attributes()
    axes: list[object] = [each.i for name, each in attributes.items() if name == "axis"]
    axes += attributes["axes"].ints if "axes" in attributes else []
    slot = 1 if site.node.op_type.startswith("Reduce") else _AXES_INPUT.get(site.node.op_type)
    if slot and (value := site.input(slot)):
        axes += site.elements(value) or [-1]
    return any(isinstance(axis, int) and axis < 0 for axis in axes)


def _splits_evenly(site: Site) -> bool:
    known, axis = site.type_of(site.input(0)), site.integer("axis", 0)
    shape = (known and known.shape) or ()
    size = shape[axis] if -len(shape) <= axis < len(shape) else None
    return isinstance(size, int) and size % max(len(site.node.outputs), 1) == 0


def _has_one_scale(site: Site) -> bool:
    known = site.type_of(site.input(1))
    return known is not None and known.shape in ((), (1,))


def _is_inner_axis(site: Site) -> bool:
    """Axes of size 1 behind it change nothing."""
    axis, known = site.integer("axis", -1), site.type_of(site.input(0))
    shape = known.shape if known else None
    return axis != -1 and (shape is None or any(size != 1 for size in shape[axis + 1 :]))


def _may_index_from_the_end(site: Site) -> bool:
    indices = site.elements(site.input(_INDEXED_BY[site.node.op_type]))
    return indices is None or any(isinstance(each, int | float) and each < 0 for each in indices)


def _broadcasts(site: Site) -> bool:
    shapes = {known.shape if (known := site.type_of(value)) else None for value in site.inputs}
    return len(site.inputs) > 1 and (len(shapes) > 1 or any(each is None or None in each for each in shapes))


def _makes_float8(site: Site) -> bool:
    made = [site.type_of(value) for value in site.node.outputs]
    return any(each is None or "float8" in (each.dtype or "float8") for each in made)


def _pads_itself(site: Site) -> bool:
    return site.word("auto_pad", "").startswith("SAME")


def _has_strides(site: Site) -> bool:
    strides = site.attributes().get("strides")
    return strides is not None and any(each != 1 for each in strides.ints)


def _is_masked(site: Site) -> bool:
    return site.integer("is_causal", 0) != 0 or site.input(3) is not None


def _always(_: Site) -> bool:
    return True


_ROWS: list[tuple[tuple[str, ...], int, str, Callable[[Site], bool]]] = [
    (("Max", "Min", "Sum", "Mean"), 8, "its inputs may need broadcasting", _broadcasts),
    (("Scan",), 9, "it had a batch axis before", _always),
    (tuple(_INDEXED_BY), 11, "its indices may be negative", _may_index_from_the_end),
    (("If",), 11, "its branches may give different shapes", _always),
    (("Resize",), 11, "it placed its samples differently before", _always),
    (("Clip",), 11, "its bounds are float64", lambda site: site.dtype(0) == "float64"),
    (("Pad",), 11, "its value is float64", lambda site: site.dtype(2) == "float64"),
    (("Conv",), 11, "it has auto_pad with strides", lambda site: _pads_itself(site) and _has_strides(site)),
    (
        ("ConvTranspose",),
        11,
        "its padding was worked out differently before",
        lambda site: _pads_itself(site) or "output_shape" in site.attributes(),
    ),
    (_SOFTMAXES, 13, "its axis is not the last", _is_inner_axis),
    (_QUANTISERS, 13, "it has a scale for each channel", lambda site: not _has_one_scale(site)),
    (("BatchNormalization",), 14, "it has training outputs", lambda site: len(site.node.outputs) > 1),
    (
        ("RoiAlign",),
        16,
        "it shifts coordinates by half a pixel",
        lambda site: site.word("coordinate_transformation_mode", "half_pixel") == "half_pixel",
    ),
    (("GridSample",), 20, "its input is not 4-D", lambda site: site.rank(0) != 4),
    (("DFT",), 20, "its input's rank is not known", lambda site: site.rank(0) is None),
    (("GroupNormalization",), 21, "its scale and bias were per group before", _always),
    (
        _POOLS,
        22,
        "ceil_mode could give one more window before",
        lambda site: has_extra_window(site) is not False,
    ),
    (("Cast", "CastLike"), 24, "float8 saturated differently before", _makes_float8),
    (("Attention",), 24, "its masks were applied differently before", _is_masked),
]
_CHANGES = {(name, version): (why, test) for names, version, why, test in _ROWS for name in names}
