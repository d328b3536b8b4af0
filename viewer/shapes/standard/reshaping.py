"""Operators that rearrange elements without changing them."""

from __future__ import annotations

import math
from collections import Counter
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from viewer.shapes.conditions import Substitute
from viewer.shapes.facts import Fact
from viewer.shapes.formula import (
    Formula,
    Size,
    as_size,
    ceil_divide,
    highest,
    lowest,
    newest,
    product,
)
from viewer.shapes.standard.elements import array, concatenated, known_array, small
from viewer.shapes.step import Outputs, Shape, ShapeMismatchError, Step, axis_in, rule, same, shape_text


@rule("", "Reshape")
def _reshape(step: Step) -> Outputs:
    data, allows_zero = step.input(0), step.attribute("allowzero")
    target = step.elements(1) if step.has(1) else tuple(step.attribute("shape"))
    dims: list[Size | None] = []
    for axis, size in enumerate(target):
        if size == 0 and not allows_zero:
            size = None if data.shape is None else data.shape[axis_in(axis, len(data.shape))]
        elif size is not None and lowest(size) < 0 <= highest(size):
            size = None  # it may turn out to be -1
        dims.append(size)
    open_axes = [axis for axis, size in enumerate(dims) if size is None or size == -1]
    if dims.count(-1) > 1:
        raise ShapeMismatchError(f"The target shape {shape_text(target)} has more than one -1.")
    closed = [size for size in dims if size is not None and size != -1]
    for axis in open_axes:
        dims[axis] = None
    if data.shape is not None and len(open_axes) <= 1:
        before, after = Counter(step.shape(0)), Counter(closed)
        total, taken = product((before - after).elements()), product((after - before).elements())
        if isinstance(total, int) and isinstance(taken, int) and 0 not in closed:
            fits = total % taken == 0 if open_axes else total == taken
            # Formulas that cancel could still be 0, or make up the missing factor.
            if not fits and (not open_axes or all(isinstance(size, int) for size in closed)):
                raise ShapeMismatchError(
                    f"{shape_text(data.shape)} cannot be reshaped to {shape_text(target)}."
                )
        if open_axes and 0 not in closed:
            dims[open_axes[0]] = rest = as_size(total // taken)
            # Beside a 0, any size fits. ONNX Runtime refuses a -1 there, unless `allowzero` is set.
            is_fixed = isinstance(total, int) and isinstance(taken, int)
            if not newest(rest) and (-1 not in target or (allows_zero and not is_fixed)):
                for size in closed:
                    step.assume(size)
        elif -1 in target and allows_zero:
            dims[open_axes[0]] = _beside_zero(step.shape(0), closed)
    if not allows_zero:
        is_solved = any(dims[axis] is not None and not newest(dims[axis]) for axis in open_axes)
        _assume_no_copy(step, target, is_solved=is_solved)
    return Fact(data.dtype, tuple(dims), data.elements)


def _beside_zero(shape: Shape, closed: list[Size]) -> int | None:
    """Resolve a -1 in a target shape that also has a 0. ONNX Runtime uses only the non-zero sizes."""
    if 0 not in shape or not all(isinstance(size, int) for size in (*shape, *closed)):
        return None
    total, taken = (math.prod(n for n in sizes if n and isinstance(n, int)) for sizes in (shape, closed))
    return None if total % taken else total // taken


def _assume_no_copy(step: Step, target: tuple[Any, ...], *, is_solved: bool) -> None:
    """Assume that computed target sizes are not 0, since Reshape reads 0 as "copy the input's size"."""
    shape = step.input(0).shape
    for axis, size in enumerate(target if shape is None else target[: len(shape)]):
        if isinstance(size, Formula) and size.low >= 0 and (is_solved or not size.newest):
            step.assume(size, unless=None if shape is None else partial(_is_zero, step.shape(0)[axis]))


def _is_zero(size: Size, substitute: Substitute) -> bool:
    return substitute(size) == 0


@rule("", "Flatten")
def _flatten(step: Step) -> Outputs:
    if step.input(0).shape is None:
        return Fact(step.dtype(0), (None, None))
    shape, axis = step.shape(0), step.attribute("axis", 1)
    return step.input(0)._replace(shape=(product(shape[:axis]), product(shape[axis:])))


@rule("", "Squeeze")
def _squeeze(step: Step) -> Outputs:
    shape, axes = step.shape(0), step.numbers(1, "axes")
    if not axes:
        # Runtimes differ on an empty list of axes, and a formula may or may not be 1.
        if any(lowest(dim) <= 1 and (not isinstance(dim, int) or axes is not None) for dim in shape):
            step.needs_data = True
            return Fact(step.dtype(0))
        axes = tuple(axis for axis, dim in enumerate(shape) if dim == 1)
    dropped = {axis_in(axis, len(shape)) for axis in axes}
    for axis in dropped:
        same(shape[axis], 1, "A squeezed size and 1")
    return step.input(0)._replace(shape=tuple(dim for axis, dim in enumerate(shape) if axis not in dropped))


@rule("", "Unsqueeze")
def _unsqueeze(step: Step) -> Outputs:
    dims, axes = list(step.shape(0)), step.numbers(1, "axes") or ()
    for axis in sorted(axis_in(axis, len(dims) + len(axes)) for axis in axes):
        dims.insert(axis, 1)
    return step.input(0)._replace(shape=tuple(dims))


@rule("", "Transpose")
def _transpose(step: Step) -> Outputs:
    shape = step.shape(0)
    order = step.attribute("perm") or list(reversed(range(len(shape))))
    if sorted(order) != list(range(len(shape))):
        raise ShapeMismatchError(f"perm {order} does not fit {shape_text(shape)}.")
    held = known_array(step.input(0))
    elements = None if held is None else held.transpose(order).flat
    return Fact(step.dtype(0), tuple(shape[axis] for axis in order), elements)


@rule("", "Concat")
def _concat(step: Step) -> Outputs:
    parts = [fact for fact in step.inputs if fact is not None]
    dtype = next(filter(None, (part.dtype for part in parts)), None)
    shapes = [step.shape(slot) for slot, fact in enumerate(step.inputs) if fact and fact.shape is not None]
    if not shapes:
        return Fact(dtype)
    if len(set(map(len, shapes))) > 1:
        raise ShapeMismatchError(f"{' and '.join(map(shape_text, shapes[:8]))} differ in rank.")
    axis = axis_in(step.attribute("axis", 1), len(shapes[0]))
    # ONNX Runtime lets an empty part's other sizes differ.
    first, *others = [shape for shape in shapes if 0 not in shape] or shapes[:1]
    dims: list[Size | None] = []
    for position, dim in enumerate(first):
        for shape in others if position != axis else ():
            dim = same(dim, shape[position], f"The sizes on axis {position}")
        if position != axis:
            _assume_not_empty(step, dim, [first, *others], position)
        dims.append(dim)
    dims[axis] = sum(shape[axis] for shape in shapes) if len(shapes) == len(parts) else None
    elements = None
    if (
        small(dims)
        and any(part.elements for part in parts)
        and (len(others) + 1 == len(parts) or not dims[1:])
    ):
        arrays = [held for held in map(array, parts) if held is not None]
        elements = concatenated(arrays, axis) if len(arrays) == len(parts) else None
    return Fact(dtype, tuple(dims), elements)


def _assume_not_empty(step: Step, size: Size, shapes: list[Shape], axis: int) -> None:
    """Assume that the input that supplies `size` is not empty. If it is, Concat's other inputs may differ."""
    if any(shape[axis] != size and not newest(shape[axis]) for shape in shapes):
        for dim in next(shape for shape in shapes if shape[axis] == size):
            step.assume(dim)


@rule("", "Split")
def _split(step: Step) -> Outputs:
    shape, count = step.shape(0), step.output_count
    axis = axis_in(step.attribute("axis", 0), len(shape))
    sizes = step.elements(1) if step.has(1) else step.attribute("split")
    if not sizes:
        each = ceil_divide(shape[axis], count) if step.opset >= 18 else shape[axis] // count
        sizes = [each] * (count - 1) + [shape[axis] - each * (count - 1) if step.opset >= 18 else each]
    if None not in sizes:
        same(sum(sizes), shape[axis], "The sum of the parts and the size that is split")
    facts = [Fact(step.dtype(0), (*shape[:axis], size, *shape[axis + 1 :])) for size in sizes]
    held = known_array(step.input(0))
    numbers = [size for size in sizes if isinstance(size, int) and size >= 0]
    if held is None or len(numbers) < len(sizes):
        return facts
    parts = (held.take(range(*ends), axis) for ends in pairwise(accumulate(numbers, initial=0)))
    return [fact._replace(elements=part.flat) for fact, part in zip(facts, parts, strict=True)]


@rule("", "Expand")
def _expand(step: Step) -> Outputs:
    shape, target = step.shape(0), step.elements(1)
    dims: list[Size | None] = list(
        step.broadcast(shape, tuple(1 if size is None else size for size in target))
    )
    for axis in range(-len(target), 0):
        if target[axis] is None and (dims[axis] == 1 or not isinstance(dims[axis], int)):
            dims[axis] = None
    held, size = known_array(step.input(0)), small(dims)
    elements = None if held is None or size is None else held.broadcast_to(size).flat
    return Fact(step.dtype(0), tuple(dims), elements)


@rule("", "Tile")
def _tile(step: Step) -> Outputs:
    repeats = step.elements(1)
    dims = tuple(None if n is None else dim * n for dim, n in zip(step.shape(0), repeats, strict=True))
    held = known_array(step.input(0)) if small(dims) else None
    return Fact(step.dtype(0), dims, None if held is None else held.tile(repeats).flat)


@rule("", "DepthToSpace", "SpaceToDepth")
def _move_blocks(step: Step) -> Outputs:
    (batch, depth, height, width), block = step.shape(0), step.attribute("blocksize")
    if step.op_type == "DepthToSpace":
        return Fact(step.dtype(0), (batch, depth // block**2, height * block, width * block))
    return Fact(step.dtype(0), (batch, depth * block**2, height // block, width // block))
