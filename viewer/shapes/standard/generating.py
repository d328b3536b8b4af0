"""Operators that turn a shape into contents, or contents into a shape."""

from __future__ import annotations

import math

from viewer.shapes.facts import MOST_ELEMENTS, Fact
from viewer.shapes.formula import Formula, as_size, ceil_divide, maximum, product
from viewer.shapes.standard.elements import FLOATS, converted, small
from viewer.shapes.step import Outputs, Step, axis_in, rule


@rule("", "Shape")
def _shape(step: Step) -> Outputs:
    if step.input(0).shape is None:
        return Fact("int64", (None,))
    dims = step.shape(0)[step.attribute("start", 0) : step.attribute("end")]
    return Fact("int64", (len(dims),), tuple(map(as_size, dims)))


@rule("", "Size")
def _size(step: Step) -> Outputs:
    if step.input(0).shape is None:
        return Fact("int64", ())
    return Fact("int64", (), (converted(as_size(product(step.shape(0))), "int64"),))


@rule("", "ConstantOfShape")
def _constant_of_shape(step: Step) -> Outputs:
    """Infer ConstantOfShape. The caller passes the `value` attribute as a second input."""
    filler = step.input(1)
    if step.input(0).elements is None and small(step.input(0).shape) is None:
        step.needs_data = True
        return Fact(filler.dtype)
    dims = step.elements(0)
    size = small(dims) if filler.dtype not in FLOATS or len(dims) <= 1 else None
    elements = filler.elements * math.prod(size) if filler.elements and size is not None else None
    has_no_zero = elements is None and filler.elements is not None and all(filler.elements)
    return Fact(filler.dtype, dims, elements, has_no_zero=has_no_zero)


@rule("", "Range")
def _range(step: Step) -> Outputs:
    dtype = step.dtype(0)
    (start,), (limit,), (delta,) = map(step.elements, range(3))
    if all(isinstance(each, float) for each in (start, limit, delta)):
        counts = {math.ceil(converted(limit - start, dtype) / delta), math.ceil((limit - start) / delta)}
        counts.add(math.ceil(converted((limit - start) / delta, dtype)))
        # Where the count depends on rounding, runtimes differ.
        return Fact(dtype, (max(counts.pop(), 0) if len(counts) == 1 else None,))
    start, limit, delta = (
        int(x) if isinstance(x, float) and x.is_integer() else x for x in (start, limit, delta)
    )
    if not isinstance(delta, int) or not all(isinstance(each, int | Formula) for each in (start, limit)):
        return Fact(dtype, (None,))
    for end in (start, limit) if dtype == "float32" else ():
        step.assume_exact_in_float32(end)
    count = ceil_divide(maximum(limit - start if delta > 0 else start - limit, 0), abs(delta))
    if not isinstance(count, int) or count > MOST_ELEMENTS:
        return Fact(dtype, (count,))
    return Fact(dtype, (count,), tuple(converted(start + n * delta, dtype) for n in range(count)))


@rule("", "OneHot")
def _one_hot(step: Step) -> Outputs:
    shape, (depth,) = step.shape(0), step.elements(1)
    axis = axis_in(step.attribute("axis", -1), len(shape) + 1)
    return Fact(step.dtype(2), (*shape[:axis], converted(depth, "int64"), *shape[axis:]))
