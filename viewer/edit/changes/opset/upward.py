"""The conversions to a higher opset that onnx's converter rejects or gets wrong."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from viewer.edit.changes.opset.isolated_node import IsolatedNode, Rewrite
from viewer.edit.protos import copied
from viewer.ir.dtypes import DTYPE_NUMBERS

_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_BINARY = ("Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less")
_DROPPED = {
    "Gemm": "broadcast",
    "RNN": "output_sequence",
    "GRU": "output_sequence",
    "LSTM": "output_sequence",
}


def raised(isolated: IsolatedNode) -> ModelProto | None:
    """Convert a node, or return None to leave it to onnx's converter."""
    version, step = _STEPS.get(isolated.node.op_type, (7, _from_legacy))
    return step(isolated) if isolated.crosses(version) else None


def _like_input(isolated: IsolatedNode, new: Rewrite, number: float) -> str:
    """Add a scalar constant of the first input's element type, and return its name."""
    dtype = isolated.site.dtype(0)
    if (dtype is None or isolated.site.calls) and isolated.opset >= 15:
        return new.add("CastLike", new.constant(number, TensorProto.FLOAT), new.node.input[0])
    if dtype is None:
        op_type = isolated.node.op_type
        isolated.doubts.append(f"The input of a {op_type} has no known type, and was taken to be float32.")
    with np.errstate(over="ignore"):
        held = np.array(number).astype(helper.tensor_dtype_to_np_dtype(DTYPE_NUMBERS[dtype or "float32"]))
    return new.add("Constant", value=numpy_helper.from_array(held))


def _clip(isolated: IsolatedNode) -> ModelProto:
    new = Rewrite(isolated)
    new.take("consumed_inputs")
    # The default bounds were those of float32, and are now those of the input's type.
    is_wider = isolated.site.dtype(0) == "float64" and isolated.before >= 6
    for name, default in (("min", -_LARGEST_FLOAT), ("max", _LARGEST_FLOAT)):
        bound = new.take(name, default if is_wider else None)
        new.node.input.append("" if bound is None else _like_input(isolated, new, bound))
    while not new.node.input[-1]:
        del new.node.input[-1]
    return new.finish()


def _pad(isolated: IsolatedNode) -> ModelProto | None:
    new = Rewrite(isolated)
    if (pads := new.take("pads")) is None:
        return None
    new.node.input.append(new.constant(pads))
    if (value := new.take("value")) and isolated.site.word("mode", "constant") == "constant":
        new.node.input.append(_like_input(isolated, new, value))
    return new.finish()


def _resize(isolated: IsolatedNode) -> ModelProto:
    """Convert a Resize from opset 10.

    There, ONNX Runtime rounds down on an axis that grows, and up on one that shrinks. A newer Resize has one
    rounding mode, so if both may happen, one node shrinks and a second node enlarges.
    """
    new, mode = Rewrite(isolated), isolated.site.word("mode", "nearest")
    data, scales = new.node.input
    region = new.constant([], TensorProto.FLOAT) if isolated.opset < 13 else ""
    new.put("coordinate_transformation_mode", "asymmetric")
    if mode == "nearest":
        known = None if (stored := isolated.stored(1)) is None else numpy_helper.to_array(stored)
        only_shrinks = known is not None and known.max(initial=1) == 1 > known.min(initial=1)
        new.put("nearest_mode", "ceil" if only_shrinks else "floor")
        if known is None:
            one = new.constant(1.0, TensorProto.FLOAT)
            down, scales = new.add("Min", scales, one), new.add("Max", scales, one)
        elif known.min(initial=1) < 1 < known.max(initial=1):
            down = new.constant(np.minimum(known, 1).tolist(), TensorProto.FLOAT)
            scales = new.constant(np.maximum(known, 1).tolist(), TensorProto.FLOAT)
        else:
            down = ""
        if down:
            data = new.add(
                "Resize", data, region, down, coordinate_transformation_mode="asymmetric", nearest_mode="ceil"
            )
    new.node.input[:] = [data, region, scales]
    return new.finish()


def _upsample(isolated: IsolatedNode) -> ModelProto | None:
    """Convert an Upsample to a Resize. Before onnx 1.24, the converter chose the wrong coordinate mode."""
    if isolated.before < 7:
        return None
    new = Rewrite(isolated)
    if (scales := new.take("scales")) is not None:
        new.node.input.append(new.constant(scales, TensorProto.FLOAT))
    new.node.op_type = "Resize"
    new.node.input.insert(1, new.constant([], TensorProto.FLOAT) if isolated.opset < 13 else "")
    new.put("coordinate_transformation_mode", "asymmetric")
    if isolated.site.word("mode", "nearest") == "nearest":
        new.put("nearest_mode", "floor")
    return new.finish()


def _softmax(isolated: IsolatedNode) -> ModelProto:
    """Convert a Softmax from before opset 13, where it flattened all axes from `axis` on into one."""
    site, new = isolated.site, Rewrite(isolated)
    data, axis = new.node.input[0], new.take("axis", 1)
    shape = known.shape if (known := site.type_of(site.input(0))) else None
    if shape and site.calls:  # Another call may have other sizes.
        shape = (None,) * len(shape)
    if shape and axis < 0:
        axis += len(shape)
    if axis == -1 or (shape and all(size == 1 for size in shape[axis + 1 :])):
        new.put("axis", -1 if not shape or axis == len(shape) - 1 else axis)
        return new.finish()
    new.put("axis", -1)
    target = new.add("Shape", data)
    new.node.input[0] = new.add("Flatten", data, axis=axis)
    flat = new.place()
    if isolated.opset >= 14:
        new.add("Reshape", flat, target, allowzero=1)
        return new.finish()
    # Without allowzero, a 0 copies the input's size on that axis. Flatten keeps a 0 only on these axes.
    kept = (0, 1) if axis == 1 else (0,) if axis else (1,)
    if shape is None or not all(at in kept or (isinstance(n, int) and n) for at, n in enumerate(shape)):
        flat = new.add("Expand", new.add("Reshape", flat, new.constant([-1])), new.add("Sign", target))
    new.add("Reshape", flat, target)
    return new.finish()


def _group_normalization(isolated: IsolatedNode) -> ModelProto | None:
    """Convert a GroupNormalization, whose scale and bias are per channel from opset 21, not per group."""
    new = Rewrite(isolated)
    if not (groups := isolated.site.integer("num_groups", 0)):
        return None
    channels = new.add("Shape", new.node.input[0], start=1, end=2)
    repeats = new.add("Div", channels, new.constant([groups]))
    column, flat = new.constant([-1, 1]), new.constant([-1])
    for slot, name in enumerate(new.node.input[1:], 1):
        table = new.add("Expand", new.add("Reshape", name, column), repeats)
        new.node.input[slot] = new.add("Reshape", table, flat)
    return new.finish()


def _from_legacy(isolated: IsolatedNode) -> ModelProto | None:
    """Convert a node from before opset 7, where attributes controlled broadcasting instead of NumPy's rules.

    Return None if onnx's converter handles its operator correctly.
    """
    op_type, new = isolated.node.op_type, Rewrite(isolated)
    new.take("consumed_inputs")
    if op_type in _DROPPED:
        new.take(_DROPPED[op_type])
    elif op_type in _BINARY:
        broadcasts, axis = new.take("broadcast"), new.take("axis")
        if broadcasts and axis is not None:
            _line_up(isolated, new, axis)
    elif op_type == "PRelu":
        # A list of slopes has one for each channel.
        if isolated.site.rank(1) in (1, None) and isolated.site.rank(0) != 1:
            _line_up(isolated, new, 1)
    else:
        return None
    return new.finish()


def _line_up(isolated: IsolatedNode, new: Rewrite, axis: int) -> None:
    """Add trailing axes to the second operand, so that it starts at `axis` of the first operand."""
    site = isolated.site
    operand, rank = site.type_of(site.input(1)), site.rank(0)
    shape = operand.shape if operand else None
    if shape is not None and all(size == 1 for size in shape):
        return
    if rank is None or shape is None:
        raise isolated.failure("its operands must be lined up by axis, and their ranks are not known")
    start = axis + rank if axis < 0 else axis
    if start < 0 or start + len(shape) > rank:
        raise isolated.failure(f"its second operand does not fit into the first at axis {axis}")
    if not (added := list(range(len(shape), rank - start))):
        return
    if (stored := isolated.stored(1)) is not None:
        tensor = copied(stored)
        tensor.name = ""
        tensor.dims.extend([1] * len(added))
        new.node.input[1] = new.add("Constant", value=tensor)
    elif isolated.opset < 13:
        new.node.input[1] = new.add("Unsqueeze", new.node.input[1], axes=added)
    else:
        new.node.input[1] = new.add("Unsqueeze", new.node.input[1], new.constant(added))


_STEPS: dict[str, tuple[int, Callable[[IsolatedNode], ModelProto | None]]] = {
    "Clip": (11, _clip),
    "Pad": (11, _pad),
    "Resize": (11, _resize),
    "Upsample": (11, _upsample),
    "Softmax": (13, _softmax),
    "LogSoftmax": (13, _softmax),
    "Hardmax": (13, _softmax),
    "GroupNormalization": (21, _group_normalization),
}
"""For each operator, the opset in which it changed, and the function that converts it."""
