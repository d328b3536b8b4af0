"""Lists the operator versions that changed a node's meaning in a way that the signature does not show."""

from __future__ import annotations

import re
from collections.abc import Callable

from viewer.targets.instances import ResolvedInstance

REVIEWED_UP_TO = 25
"""Beyond this opset, any change to an operator's description is taken to be a change of meaning."""

RENAMED_INPUTS = {("Pad", "constant_value"): "value", ("TopK", "K"): "k"}
"""The names that these inputs had as attributes in older versions."""

_SOFTMAXES = ("Softmax", "LogSoftmax", "Hardmax")
_POOLS = ("AveragePool", "MaxPool", "LpPool")
_QUANTISERS = ("QuantizeLinear", "DequantizeLinear")
_INDEXED_BY = {"Gather": 1, "Scatter": 1, "OneHot": 0}
_AXES_INPUT = {"Slice": 3, "Squeeze": 1, "Unsqueeze": 1}


def is_rewritten(instance: ResolvedInstance, what: str) -> bool:
    """Tells whether an attribute or a type that an older version lacks has a simple equivalent there."""
    op_type = instance.node.op_type
    if op_type == "Constant":  # An initializer can hold what the first Constant could not.
        return bool(re.fullmatch(r"tensor\((u?int(8|16|32|64)|bool|string)\)", what))
    if (op_type, what) == ("GridSample", "mode"):  # linear was called bilinear
        return True
    if (op_type, what) == ("RoiAlign", "coordinate_transformation_mode"):  # Judged by its value, below.
        return True
    if (op_type, what) == ("Reshape", "allowzero"):
        return 0 not in (instance.elements(instance.input(1)) or [0])
    if (op_type, what) == ("Split", "num_outputs"):
        return _splits_evenly(instance)
    return op_type in _QUANTISERS and what == "axis" and _has_one_scale(instance)


def changed_meaning(instance: ResolvedInstance, version: int) -> str:
    """Says why the node would mean something else before this version of its operator, or returns ""."""
    if version == 11 and _counts_axes_from_the_end(instance) and instance.rank(0) is None:
        return "it counts axes from the end of a tensor of unknown rank"
    reason, applies = _CHANGES.get((instance.node.op_type, version), ("", None))
    return reason if applies and applies(instance) else ""


def has_extra_window(instance: ResolvedInstance) -> bool | None:
    """Tells whether a pooling node's last window starts past its input, as it could before opset 22.

    Returns None if that is unknown.
    """
    attributes = instance.attributes()
    if (
        instance.operator not in _POOLS
        or not instance.integer("ceil_mode", 0)
        or "kernel_shape" not in attributes
    ):
        return False
    kernel, sizes = attributes["kernel_shape"].ints, (instance.shape(0) or ())[2:]

    def listed(name: str, at: int, default: int) -> int:
        ints = attributes[name].ints if name in attributes else ()
        return ints[at] if at < len(ints) else default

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


def _counts_axes_from_the_end(instance: ResolvedInstance) -> bool:
    attributes = instance.attributes()
    axes: list[object] = [each.i for name, each in attributes.items() if name == "axis"]
    axes += attributes["axes"].ints if "axes" in attributes else []
    slot = 1 if instance.node.op_type.startswith("Reduce") else _AXES_INPUT.get(instance.node.op_type)
    if slot and (value := instance.input(slot)):
        axes += instance.elements(value) or [-1]
    return any(isinstance(axis, int) and axis < 0 for axis in axes)


def _splits_evenly(instance: ResolvedInstance) -> bool:
    shape, axis = instance.shape(0) or (), instance.integer("axis", 0)
    size = shape[axis] if -len(shape) <= axis < len(shape) else None
    return isinstance(size, int) and size % max(len(instance.node.outputs), 1) == 0


def _has_one_scale(instance: ResolvedInstance) -> bool:
    return instance.shape(1) in ((), (1,))


def _is_inner_axis(instance: ResolvedInstance) -> bool:
    """Tells whether the axis is not the last one. Later axes of size 1 are ignored."""
    axis, shape = instance.integer("axis", -1), instance.shape(0)
    return axis != -1 and (shape is None or any(size != 1 for size in shape[axis + 1 :]))


def _may_index_from_the_end(instance: ResolvedInstance) -> bool:
    indices = instance.elements(instance.input(_INDEXED_BY[instance.node.op_type]))
    return indices is None or any(isinstance(each, int | float) and each < 0 for each in indices)


def _broadcasts(instance: ResolvedInstance) -> bool:
    shapes = [instance.shape(slot) for slot in range(len(instance.inputs))]
    return len(shapes) > 1 and (len(set(shapes)) > 1 or shapes[0] is None or None in shapes[0])


def _makes_float8(instance: ResolvedInstance) -> bool:
    made = [instance.type_of(value) for value in instance.node.outputs]
    return any(each is None or "float8" in (each.dtype or "float8") for each in made)


def _pads_itself(instance: ResolvedInstance) -> bool:
    return instance.word("auto_pad", "").startswith("SAME")


def _pads_itself_with_strides(instance: ResolvedInstance) -> bool:
    strides = instance.attributes().get("strides")
    return _pads_itself(instance) and strides is not None and any(each != 1 for each in strides.ints)


def _is_masked(instance: ResolvedInstance) -> bool:
    return instance.integer("is_causal", 0) != 0 or instance.input(3) is not None


def _always(_: ResolvedInstance) -> bool:
    return True


_ROWS: list[tuple[tuple[str, ...], int, str, Callable[[ResolvedInstance], bool]]] = [
    (("Max", "Min", "Sum", "Mean"), 8, "its inputs may need broadcasting", _broadcasts),
    (("Scan",), 9, "it had a batch axis before", _always),
    (tuple(_INDEXED_BY), 11, "its indices may be negative", _may_index_from_the_end),
    (("If",), 11, "its branches may give different shapes", _always),
    (("Resize",), 11, "it placed its samples differently before", _always),
    (("Clip",), 11, "its bounds are float64", lambda instance: instance.dtype(0) == "float64"),
    (("Pad",), 11, "its value is float64", lambda instance: instance.dtype(2) == "float64"),
    (("Conv",), 11, "it has auto_pad with strides", _pads_itself_with_strides),
    (
        ("ConvTranspose",),
        11,
        "its padding was worked out differently before",
        lambda instance: _pads_itself(instance) or "output_shape" in instance.attributes(),
    ),
    (_SOFTMAXES, 13, "its axis is not the last", _is_inner_axis),
    (_QUANTISERS, 13, "it has a scale for each channel", lambda instance: not _has_one_scale(instance)),
    (("BatchNormalization",), 14, "it has training outputs", lambda instance: len(instance.node.outputs) > 1),
    (
        ("RoiAlign",),
        16,
        "it shifts coordinates by half a pixel",
        lambda instance: instance.word("coordinate_transformation_mode", "half_pixel") == "half_pixel",
    ),
    (("GridSample",), 20, "its input is not 4-D", lambda instance: instance.rank(0) != 4),
    (("DFT",), 20, "its input's rank is not known", lambda instance: instance.rank(0) is None),
    (("GroupNormalization",), 21, "its scale and bias were per group before", _always),
    (
        _POOLS,
        22,
        "ceil_mode could give one more window before",
        lambda instance: has_extra_window(instance) is not False,
    ),
    (("Cast", "CastLike"), 24, "float8 saturated differently before", _makes_float8),
    (("Attention",), 24, "its masks were applied differently before", _is_masked),
]
_CHANGES = {(name, version): (why, test) for names, version, why, test in _ROWS for name in names}
