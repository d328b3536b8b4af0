"""Helpers for the shape rules of non-standard domains."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from viewer.shapes.facts import Fact
from viewer.shapes.fallback import infer_with_onnx
from viewer.shapes.formula import Size
from viewer.shapes.step import RULES, NotKnownError, Shape, ShapeMismatchError, Step, shape_text

MICROSOFT = "com.microsoft"
_STANDARD_OPSET = 22


def as_standard(step: Step, op_type: str, *inputs: Fact | None) -> tuple[Size | None, ...] | None:
    """Return the shape that a standard operator gives for these inputs and this step's attributes."""
    standard = replace(step, op_type=op_type, opset=_STANDARD_OPSET, inputs=inputs, output_count=1)
    own = RULES.get(("", op_type))
    try:
        outputs = own(standard) if own else infer_with_onnx(standard, "", {}) or None
    except NotKnownError:
        outputs = None
    step.needs_data |= standard.needs_data
    first = outputs if outputs is None or isinstance(outputs, Fact) else outputs[0]
    return first.shape if first else None


def ranked(step: Step, slot: int, *ranks: int) -> Shape:
    shape = step.shape(slot)
    if len(shape) not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise ShapeMismatchError(
            f"Input {slot} must have rank {wanted}, but its shape is {shape_text(shape)}."
        )
    return shape


def required(step: Step, attribute: str) -> Any:
    if not (found := step.attribute(attribute)):
        raise NotKnownError
    return found


def scalar(step: Step, slot: int) -> Size | None:
    """Return the only element of an input, if it is known."""
    try:
        found: tuple[Size | None, ...] = step.elements(slot)
    except NotKnownError:
        return None
    return found[0] if len(found) == 1 else None


def windowed(step: Step, op_type: str, *weight: Fact, channels_last: bool) -> tuple[Size | None, ...] | None:
    """Return the shape after a standard convolution or pooling of input 0, channels first or last."""
    if not channels_last:
        return as_standard(step, op_type, step.input(0), *weight)
    shape = as_standard(step, op_type, channels_first(step.input(0)), *weight)
    return shape and (shape[0], *shape[2:], shape[1])


def channels_first(image: Fact) -> Fact:
    shape = image.shape
    return Fact(image.dtype, (shape[0], shape[-1], *shape[1:-1]) if shape and len(shape) > 2 else None)


def with_last(step: Step, size: Size | None) -> Fact:
    """Return the first input's fact with its last dim replaced by `size`."""
    shape = step.input(0).shape
    return Fact(step.dtype(0), (*shape[:-1], size) if shape else None)
