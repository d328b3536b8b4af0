"""Recognise compressed weights, and read the scales and zero points of those and of FakeQuantize.

A compressed weight is a constant behind a Convert. If it is quantised, a Subtract of the zero point may
follow, then a Multiply by the scale, then a Reshape that joins its groups and another Convert.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from viewer.formats.openvino.weights import Weights
from viewer.ir import Node, Tensor, Value
from viewer.ir.dialect import Quantisation
from viewer.ir.dtypes import BITS

_STEPS = ("Convert", "Reshape", "Multiply", "Subtract", "Convert")
"""The nodes of a quantised weight, from its consumer back to the constant."""


def stored(value: Value | None) -> Tensor | None:
    """Return the constant that a value is, possibly behind a Convert."""
    if value and value.producer and value.producer.op_type == "Convert":
        value = value.producer.input(0)
    return value.initializer if value else None


def decompresses(node: Node) -> bool:
    if node.op_type in ("Convert", "FakeQuantize", "FakeConvert"):
        return True
    value, kinds = next(iter(node.outputs), None), []
    for kind in _STEPS[1:]:
        if value and (step := value.producer) and step.op_type == kind:
            if kind != "Convert" and not stored(step.input(1)):
                return False
            value = step.input(0)
            kinds.append(kind)
    tensor = value.initializer if value else None
    return bool(tensor and kinds[1:] and kinds[-1] == "Convert" and _is_quantised(tensor))


def _is_quantised(tensor: Tensor) -> bool:
    return tensor.dtype != "bool" and (
        BITS.get(tensor.dtype or "", 64) <= 8 or tensor.dtype in ("int16", "uint16")
    )


def weight_quantisation(value: Value, weights: Weights) -> Quantisation | None:
    """Read the parameters of a quantised constant, unless they vary along more than one axis."""
    tensor, operands = value.initializer, {}
    if tensor is None or not _is_quantised(tensor):
        return None
    for kind in ("Convert", "Subtract", "Multiply"):
        if len(value.uses) == 1 and (node := value.uses[0].node).op_type == kind and decompresses(node):
            if value.uses[0].slot or not node.outputs or (after := node.outputs[0]) is None:
                return None
            operands[kind], value = stored(node.input(1)), after
    if not operands.get("Multiply"):
        return None
    tensors = [each for kind in ("Multiply", "Subtract") if (each := operands.get(kind))]
    if (found := _along_one_axis(tensors, len(tensor.shape), weights)) is None:
        return None
    axis, (scales, *offsets) = found
    if axis is not None and tensor.shape[axis] != len(scales):
        return None
    return _with_whole_zero_points(scales, offsets[0] if offsets else [0] * len(scales), axis, 0)


def fake_quantisation(node: Node, weights: Weights) -> Quantisation | None:
    """Express the output levels of a FakeQuantize, numbered from zero, as scales and zero points."""
    levels, low, high = node.setting("levels"), stored(node.input(3)), stored(node.input(4))
    declared = node.outputs[0].declared if node.outputs[0] else None
    if not (low and high and isinstance(levels, int) and levels > 1 and declared and declared.shape):
        return None
    if (found := _along_one_axis([low, high], len(declared.shape), weights)) is None:
        return None
    axis, (lows, highs) = found
    scales = [(top - bottom) / (levels - 1) for bottom, top in zip(lows, highs, strict=True)]
    if not all(scales):
        return None
    offsets = [-bottom / scale for bottom, scale in zip(lows, scales, strict=True)]
    # The bounds were rounded when they were stored.
    return _with_whole_zero_points(scales, offsets, axis, 0.1 if low.dtype == "float16" else 0.001)


def _along_one_axis(
    tensors: list[Tensor], rank: int, weights: Weights
) -> tuple[int | None, list[list[float]]] | None:
    """Read constants that are broadcast to a rank, as lists of one length. Also return their axis."""
    varying = {
        (rank - len(each.shape) + axis, size)
        for each in tensors
        for axis, size in enumerate(each.shape)
        if size != 1
    }
    if len(varying) > 1 or any(len(each.shape) > rank for each in tensors):
        return None
    axis, count = next(iter(varying), (None, 1))
    lists = []
    for tensor in tensors:
        if not (
            numbers := [each for each in weights.elements(tensor) or () if isinstance(each, int | float)]
        ):
            return None
        lists.append(numbers * (count // len(numbers)))
    return axis, lists


def _with_whole_zero_points(
    scales: Sequence[float], offsets: Sequence[float], axis: int | None, tolerance: float
) -> Quantisation | None:
    if all(math.isfinite(each) and abs(each - round(each)) <= tolerance for each in offsets):
        return Quantisation(scales, [round(each) for each in offsets], axis)
    return None
