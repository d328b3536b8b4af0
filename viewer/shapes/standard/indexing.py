"""Operators that select elements or pad a tensor."""

from __future__ import annotations

from typing import Any, NamedTuple

from viewer.shapes.facts import Fact
from viewer.shapes.formula import (
    Formula,
    Size,
    as_size,
    at_least,
    at_least_unless_empty,
    ceil_divide,
    highest,
    lowest,
    maximum,
    minimum,
    product,
)
from viewer.shapes.standard.elements import known_array, small
from viewer.shapes.step import Outputs, ShapeMismatchError, Step, axis_in, rule

_TO_THE_END = 2**31 - 1
"""Exporters write this, or more, for a slice with no end."""


class _FromEnd(NamedTuple):
    """An index that is assumed to be negative."""

    offset: Size


@rule("", "Gather")
def _gather(step: Step) -> Outputs:
    shape = step.shape(0)
    axis = axis_in(step.attribute("axis", 0), len(shape))
    dims = (*shape[:axis], *step.shape(1), *shape[axis + 1 :])
    held, indices, size = known_array(step.input(0)), step.input(1).elements, shape[axis]
    if indices is None or not isinstance(size, int) or not all(isinstance(each, int) for each in indices):
        return Fact(step.dtype(0), dims)
    for index in indices:
        if not -size <= index < size:
            raise ShapeMismatchError(f"Index {index} is outside an axis of size {size}.")
    elements = held.take(indices, axis).flat if held is not None and small(dims) is not None else None
    return Fact(step.dtype(0), dims, elements)


@rule("", "Slice")
def _slice(step: Step) -> Outputs:
    shape = step.shape(0)
    if step.has(3) and None in step.elements(3):
        return Fact(step.dtype(0), (None,) * len(shape))
    starts = step.elements(1) if step.has(1) else step.attribute("starts")
    ends = step.elements(2) if step.has(2) else step.attribute("ends")
    axes = step.numbers(3, "axes") or range(len(starts))
    strides = step.elements(4) if step.has(4) else [1] * len(starts)
    dims: list[Size | None] = list(shape)
    held = known_array(step.input(0))
    for given, start, end, stride in zip(axes, starts, ends, strides, strict=True):
        axis = axis_in(given, len(shape))
        first, count = _span(
            shape[axis], _signed(step, shape[axis], start), _signed(step, shape[axis], end), stride
        )
        dims[axis] = count
        if held is not None and isinstance(first, int) and isinstance(count, int):
            held = held.take([first + stride * n for n in range(count)], axis)
        else:
            held = None
    return Fact(step.dtype(0), tuple(dims), None if held is None else held.flat)


def _signed(step: Step, size: Size, index: Any) -> Any:
    """Settle whether a computed index counts from the start or from the end, as `-n` does unless n is 0."""
    if not isinstance(index, Formula) or index.low >= 0 or index.high < 0 or index.newest:
        return index
    if at_least_unless_empty(index, 0):
        step.assume(index, 0)
        return as_size(index)
    if at_least_unless_empty(-1, index):
        # At 0, counting from the end gives the same if the axis is empty too.
        is_harmless = index.high == 0 and size == -index
        if not is_harmless:
            step.assume(-index)
        return _FromEnd(index)
    return index


def _span(size: Size, start: Any, end: Any, stride: Any) -> tuple[Size | None, Size | None]:
    """Return the first index of a slice and its number of elements."""
    if not isinstance(stride, int) or stride == 0:
        return None, None
    if stride > 0:
        first, last = _clamped(start, size, 0, size), _clamped(end, size, 0, size)
    elif isinstance(end, int) and end >= _TO_THE_END:
        return None, None  # ONNX Runtime runs to the beginning here; the specification gives nothing
    else:
        first, last = _clamped(start, size, 0, size - 1), _clamped(end, size, -1, size - 1)
    if first is None or last is None:
        return None, None
    if stride > 0 and not isinstance(start, _FromEnd) and lowest(start) >= 0 and highest(start) < _TO_THE_END:
        first = start  # past the end, the count is 0 either way
    distance = last - first if stride > 0 else first - last
    return first, ceil_divide(size if distance == size else maximum(distance, 0), abs(stride))


def _clamped(index: Size | _FromEnd | None, size: Size, low: Size, high: Size) -> Size | None:
    if index is None:
        return None
    if isinstance(index, _FromEnd):
        return minimum(maximum(index.offset + size, low), high)
    if not isinstance(size, int) and isinstance(index, int) and abs(index) >= _TO_THE_END:
        return high if index > 0 else minimum(low, high)
    if at_least(index, 0):
        return minimum(index, high)
    is_negative = 1 if highest(index) < 0 else minimum(maximum(-index, 0), 1)
    return minimum(maximum(index + size * is_negative, low), high)


@rule("", "Pad")
def _pad(step: Step) -> Outputs:
    dims: list[Any] = list(step.shape(0))
    if step.has(1) and step.input(1).elements is None and not step.has(3):
        step.needs_data = True
        return Fact(step.dtype(0), (None,) * len(dims))
    pads = step.elements(1) if step.has(1) else step.attribute("pads") or step.attribute("paddings")
    axes = step.numbers(3) or range(len(dims))
    for given, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        axis = axis_in(given, len(dims))
        dims[axis] = None if before is None or after is None else dims[axis] + before + after
    return Fact(step.dtype(0), tuple(dims))


@rule("", "TopK")
def _top_k(step: Step) -> Outputs:
    dims: list[Size | None] = list(step.shape(0))
    (count,) = step.elements(1) if step.has(1) else (step.attribute("k"),)
    dims[axis_in(step.attribute("axis", -1), len(dims))] = count
    return [Fact(step.dtype(0), tuple(dims)), Fact("int64", tuple(dims))]


@rule("", "Unique")
def _unique(step: Step) -> Outputs:
    dims: list[Size | None] = [product(step.shape(0))] if step.attribute("axis") is None else [*step.shape(0)]
    axis = axis_in(step.attribute("axis", 0), len(dims))
    total, dims[axis] = dims[axis], None
    each = Fact("int64", (None,))
    return [Fact(step.dtype(0), tuple(dims)), each, Fact("int64", (total,)), each]


@rule("", "NonZero")
def _non_zero(step: Step) -> Outputs:
    shape, held = step.shape(0), known_array(step.input(0))
    if shape and step.input(0).has_no_zero:  # Before opset 11, this was how exporters wrote a range.
        return Fact("int64", (len(shape), product(shape)))
    if held is None or not shape or not all(isinstance(each, int | float) for each in held.flat):
        return Fact("int64", (len(shape) or None, None))
    found = held.nonzero()
    return Fact("int64", (len(shape), len(found[0])), tuple(i for row in found for i in row))
