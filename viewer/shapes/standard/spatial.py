"""Convolution, pooling, resizing and framing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from viewer.shapes.conditions import upper_bound
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Formula, Size, ceil_divide, minimum, newest
from viewer.shapes.standard.elements import converted
from viewer.shapes.step import Outputs, Shape, ShapeMismatchError, Step, axis_in, rule, same, shape_text

_FINEST_STEP = 1024
_SAFELY_SCALED = 2**22
_CONVOLUTIONS = {"Conv": 1, "ConvInteger": 1, "DeformConv": 1, "QLinearConv": 3}


def _settings(step: Step, rank: int) -> list[tuple[int, int, int, int]]:
    """Return the stride, dilation, and padding before and after, for each spatial axis."""
    pads = step.attribute("pads") if step.attribute("auto_pad") != "VALID" else None
    pads = pads or [0] * 2 * rank
    strides, dilations = (step.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    return list(zip(strides, dilations, pads[:rank], pads[rank:], strict=True))


def windows(step: Step, sizes: Shape, kernel: Sequence[Size]) -> list[Size | None]:
    """Count the kernel's positions along each spatial axis."""
    counts: list[Size | None] = []
    for size, width, (stride, dilation, before, after) in zip(
        sizes, kernel, _settings(step, len(sizes)), strict=True
    ):
        room = size + before + after - (width - 1) * dilation - 1
        if step.attribute("auto_pad", "").startswith("SAME"):
            # ONNX Runtime pads a pooling window as if it were not dilated; the specification does not.
            counts.append(None if dilation > 1 and "Pool" in step.op_type else ceil_divide(size, stride))
        elif step.attribute("ceil_mode"):
            # A last window that would start in the padding is left out.
            counts.append(minimum(ceil_divide(room, stride), (size + before - 1) // stride) + 1)
        elif isinstance(room, int) and room < 0 and "Pool" in step.op_type:
            counts.append(ceil_divide(room, stride) + 1)  # onnx and ONNX Runtime round towards zero
        elif isinstance(room, int) and room < 0:
            raise ShapeMismatchError(
                f"The kernel {shape_text(kernel)} is larger than the input {shape_text(sizes)}."
            )
        else:
            if stride > 1 and "Pool" in step.op_type and not newest(room):
                step.assume(room, 0)
            counts.append(room // stride + 1)
    return counts


@rule("", *_CONVOLUTIONS)
def _conv(step: Step) -> Outputs:
    weight = step.shape(_CONVOLUTIONS[step.op_type])
    dtype = {"ConvInteger": "int32", "QLinearConv": step.dtype(7)}.get(step.op_type, step.dtype(0))
    if step.input(0).shape is None:
        return Fact(dtype, (None, weight[0], *[None] * (len(weight) - 2)))
    batch, channels, *sizes = step.shape(0)
    same(channels, weight[1] * step.attribute("group", 1), "The input's channels and the weight's")
    kernel = step.attribute("kernel_shape") or weight[2:]
    return Fact(dtype, (batch, weight[0], *windows(step, tuple(sizes), kernel)))


@rule("", "MaxPool", "AveragePool", "LpPool")
def _pool(step: Step) -> Outputs:
    shape = step.shape(0)
    dims = (*shape[:2], *windows(step, shape[2:], step.attribute("kernel_shape")))
    return [Fact(step.dtype(0), dims), Fact("int64", dims)]


@rule("", "ConvTranspose")
def _conv_transpose(step: Step) -> Outputs:
    (batch, _, *sizes), weight = step.shape(0), step.shape(1)
    rank = len(sizes)
    dims = list(step.attribute("output_shape", []))[-rank:]
    extras = step.attribute("output_padding") or [0] * rank
    axes = zip(
        sizes, step.attribute("kernel_shape") or weight[2:], extras, _settings(step, rank), strict=True
    )
    for size, width, extra, (stride, dilation, before, after) in () if dims else axes:
        full = stride * (size - 1) + extra + (width - 1) * dilation + 1
        is_same = step.attribute("auto_pad", "").startswith("SAME")
        dims.append(minimum(size * stride, full) if is_same else full - before - after)
    return Fact(step.dtype(0), (batch, weight[1] * step.attribute("group", 1), *dims))


@rule("", "Resize", "Upsample")
def _resize(step: Step) -> Outputs:
    shape = step.shape(0)
    dims: list[Size | None] = list(shape)
    axes = [axis_in(axis, len(shape)) for axis in step.attribute("axes") or range(len(shape))]
    old = [shape[axis] for axis in axes]
    if step.has(3) and step.input(3).shape != (0,):
        new = _fitted(step, old, step.elements(3))
    else:
        slot = 2 if step.op_type == "Resize" and step.opset >= 11 else 1
        scales = step.elements(slot) if step.has(slot) else step.attribute("scales")
        new = [_scaled(step, size, scale) for size, scale in zip(old, scales, strict=True)]
        if step.attribute("coordinate_transformation_mode") == "tf_crop_and_resize":
            # The specification scales by the region too; runtimes do not.
            region = step.elements(1)
            is_whole = [(a, b) == (0, 1) for a, b in zip(region, region[len(axes) :], strict=False)]
            new = [size if whole else None for size, whole in zip(new, is_whole, strict=True)]
    for axis, size in zip(axes, new, strict=True):
        dims[axis] = size
    return Fact(step.dtype(0), tuple(dims))


def _scaled(step: Step, size: Size, scale: Any) -> Size | None:
    if isinstance(scale, Formula):
        return size * scale
    if not isinstance(scale, float):
        return None
    if isinstance(size, int) and scale != 1:
        return int(converted(converted(size, "float32") * converted(scale, "float32"), "float32"))
    above, below = scale.as_integer_ratio()
    if below <= _FINEST_STEP:
        return size * above // below
    # A scale such as 1/300 is stored rounded. Unless it was rounded down by half an ulp of the product, the
    # product in float32 has the same floor as the exact one, as long as it is small.
    meant = Fraction(scale).limit_denominator(_FINEST_STEP)
    if meant <= 0 or not -(2**-25) < Fraction(scale) / meant - 1 <= 2**-24:
        return None
    step.conditions += upper_bound(size, _SAFELY_SCALED // meant.numerator)
    return size * meant.numerator // meant.denominator


def _fitted(step: Step, old: list[Size], wanted: Sequence[Any]) -> list[Size | None]:
    policy = step.attribute("keep_aspect_ratio_policy", "stretch")
    if policy == "stretch":
        return list(wanted)
    numbers = [size for size in old if isinstance(size, int)]
    if len(numbers) < len(old) or not all(isinstance(size, int) for size in wanted):
        return [None] * len(old)
    import numpy as np

    pick = min if policy == "not_larger" else max
    scale = pick(np.float32(new) / np.float32(size) for new, size in zip(wanted, numbers, strict=True))
    return [math.floor(float(scale * np.float32(size)) + 0.5) for size in numbers]


@rule("", "STFT")
def _stft(step: Step) -> Outputs:
    (batch, length, *_), (hop,) = step.shape(0), step.elements(1)
    (frame,) = step.elements(3) if step.has(3) else step.shape(2)
    if frame is None:
        return Fact(step.dtype(0), (batch, None, None, 2))
    bins = frame // 2 + 1 if step.attribute("onesided", 1) else frame
    return Fact(step.dtype(0), (batch, None if hop is None else (length - frame) // hop + 1, bins, 2))
