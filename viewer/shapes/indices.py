"""Checks constant axes, indices and counts against the tensors that they refer to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Any

from viewer.shapes.formula import Size
from viewer.shapes.requirements import Equal, check
from viewer.shapes.step import ShapeMismatchError, Step, axis_in, shape_text


def _within(indices: Iterable[Any], sizes: Iterable[Size]) -> None:
    for index, size in zip(indices, cycle(sizes), strict=False):
        if isinstance(index, int) and isinstance(size, int) and not -size <= index < size:
            raise ShapeMismatchError(f"Index {index} is outside an axis of size {size}.")


@check("ArgMax ArgMin Compress Hardmax LogSoftmax LpNormalization Softmax SplitToSequence Unique")
def _axis(step: Step) -> None:
    if (axis := step.attribute("axis")) is not None:
        axis_in(axis, len(step.shape(0)))


@check("Flatten")
def _flatten(step: Step) -> None:
    if (axis := step.attribute("axis", 0)) != (rank := len(step.shape(0))):
        axis_in(axis, rank)


@check("CumSum CumProd")
def _running(step: Step) -> None:
    for axis in step.numbers(1) or ():
        axis_in(axis, len(step.shape(0)))


@check("MeanVarianceNormalization")
def _axes(step: Step) -> None:
    for axis in step.attribute("axes", ()):
        axis_in(axis, len(step.shape(0)))


@check("Unsqueeze Slice")
def _distinct_axes(step: Step) -> None:
    is_slice = step.op_type == "Slice"
    axes = step.numbers(3 if is_slice else 1, "axes") or ()
    rank = len(step.shape(0)) + (0 if is_slice else len(axes))
    if len({axis_in(axis, rank) for axis in axes}) < len(axes):
        raise ShapeMismatchError(f"The axes {shape_text(axes)} name one axis twice.")


@check("Slice Range")
def _steps(step: Step) -> None:
    if 0 in (step.input(4 if step.op_type == "Slice" else 2).elements or ()):
        raise ShapeMismatchError("A step cannot be 0.")


@check("Gather")
def _gather(step: Step) -> None:
    shape = step.shape(0)
    _within(step.input(1).elements or (), [shape[axis_in(step.attribute("axis", 0), len(shape))]])


@check("GatherElements ScatterElements Scatter")
def _elements(step: Step) -> Iterator[Equal]:
    shape = step.shape(0)
    axis, indices = axis_in(step.attribute("axis", 0), len(shape)), step.shape(1)
    yield Equal(len(shape), len(indices), "The ranks of the data and the indices")
    _within(step.input(1).elements or (), [shape[axis]])
    for position, (size, count) in enumerate(zip(shape, indices, strict=True)):
        if position != axis and isinstance(size, int) and isinstance(count, int) and count > size:
            raise ShapeMismatchError(
                f"On axis {position} the indices have size {count}, and the data only {size}."
            )
    if step.has(2):
        yield from _same_shape(step.shape(2), indices)


@check("GatherND ScatterND")
def _tuples(step: Step) -> Iterator[Equal]:
    shape, (*outer, depth) = step.shape(0)[step.attribute("batch_dims", 0) :], step.shape(1)
    if not isinstance(depth, int):
        return
    if depth > len(shape):
        raise ShapeMismatchError(f"An index of {depth} coordinates does not fit {shape_text(shape)}.")
    _within(step.input(1).elements or (), shape[:depth])
    if step.has(2):
        yield from _same_shape(step.shape(2), (*outer, *shape[depth:]))


def _same_shape(updates: tuple[Size, ...], selected: tuple[Size, ...]) -> Iterator[Equal]:
    yield Equal(len(updates), len(selected), "The ranks of the updates and of what the indices select")
    for a, b in zip(updates, selected, strict=True):
        yield Equal(a, b, "The sizes of the updates and of what the indices select")


@check("TopK")
def _top_k(step: Step) -> None:
    shape, (count,) = step.shape(0), step.numbers(1) or (step.attribute("k"),)
    size = shape[axis_in(step.attribute("axis", -1), len(shape))]
    if isinstance(size, int) and count > size:
        raise ShapeMismatchError(f"It cannot take the top {count} of an axis of size {size}.")


@check("Resize Upsample")
def _scales(step: Step) -> None:
    scales = step.input(2 if step.op_type == "Resize" and step.opset >= 11 else 1).elements or ()
    if any(isinstance(scale, float) and scale <= 0 for scale in scales):
        raise ShapeMismatchError("Every scale must be greater than 0.")


@check("ReverseSequence")
def _lengths(step: Step) -> Iterator[Equal]:
    shape = step.shape(0)
    batch, time = shape[step.attribute("batch_axis", 1)], shape[step.attribute("time_axis", 0)]
    for length in step.input(1).elements or ():
        if isinstance(length, int) and isinstance(time, int) and not 0 <= length <= time:
            raise ShapeMismatchError(f"A length of {length} does not fit a time axis of size {time}.")
    yield Equal(batch, step.shape(1)[0], "The batch and the number of lengths")
