"""Reductions and matrix products."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable

from viewer.shapes.facts import Fact
from viewer.shapes.formula import Size, maximum, minimum
from viewer.shapes.standard.elements import converted
from viewer.shapes.step import Outputs, ShapeMismatchError, Step, axis_in, rule, same, shape_text

_FOLLOWED: dict[str, Callable[[Size, Size], Size]] = {
    "ReduceProd": operator.mul,
    "ReduceSum": operator.add,
    "ReduceMin": minimum,
    "ReduceMax": maximum,
}
_OTHERS = ("Mean", "L1", "L2", "LogSum", "LogSumExp", "SumSquare")


@rule("", *_FOLLOWED, *(f"Reduce{name}" for name in _OTHERS))
def _reduce(step: Step) -> Outputs:
    data, keeps = step.input(0), step.attribute("keepdims", 1)
    if data.shape is None:
        is_total = not keeps and not step.has(1) and not step.attribute("axes")
        return Fact(data.dtype, () if is_total and not step.attribute("noop_with_empty_axes") else None)
    if step.has(1) and None in step.elements(1):
        return Fact(data.dtype, tuple(1 if dim == 1 else None for dim in data.shape) if keeps else None)
    axes, rank = step.numbers(1, "axes"), len(data.shape)
    if not axes and step.attribute("noop_with_empty_axes"):
        return step.like(0)
    reduced = {axis_in(axis, rank) for axis in axes or range(rank)}
    dims = tuple(1 if i in reduced else dim for i, dim in enumerate(data.shape) if keeps or i not in reduced)
    held, combine = data.elements, _FOLLOWED.get(step.op_type)
    if held and None not in held and combine and set(dims) <= {1} and data.dtype in ("int64", "int32"):
        return Fact(data.dtype, dims, (converted(functools.reduce(combine, held), data.dtype),))
    return Fact(data.dtype, dims)


@rule("", "MatMul")
def _matmul(step: Step) -> Outputs:
    dtype = step.dtype(0) or step.dtype(1)
    if step.input(0).shape is None or step.input(1).shape is None:
        return Fact(dtype)
    a, b = step.shape(0), step.shape(1)
    if not a or not b:
        raise ShapeMismatchError("MatMul cannot take a scalar.")
    same(a[-1], b[-2] if len(b) > 1 else b[0], f"The inner sizes of {shape_text(a)} and {shape_text(b)}")
    return Fact(dtype, (*step.broadcast(a[:-2], b[:-2]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ())))


@rule("", "Gemm")
def _gemm(step: Step) -> Outputs:
    a, b = step.shape(0), step.shape(1)
    rows, inner = reversed(a) if step.attribute("transA") else a
    other, columns = reversed(b) if step.attribute("transB") else b
    same(inner, other, f"The inner sizes of {shape_text(a)} and {shape_text(b)}")
    return Fact(step.dtype(0), (rows, columns))


@rule("", "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def _loss(step: Step) -> Outputs:
    is_each = step.attribute("reduction") == "none"
    return [Fact(step.dtype(0), step.input(1).shape if is_each else ()), step.like(0)]


@rule("", "Einsum")
def _einsum(step: Step) -> Outputs:
    """As in NumPy, a size of 1 broadcasts against the others of its letter."""
    left, arrow, result = step.attribute("equation").replace(" ", "").replace("...", ".").partition("->")
    sizes: dict[str, tuple[Size, ...]] = {".": ()}
    for slot, term in enumerate(left.split(",")):
        rest = step.shape(slot)
        spread = len(rest) - len(term.replace(".", ""))
        if spread < 0 or (spread and "." not in term):
            raise ShapeMismatchError(f"{shape_text(rest)} does not fit its part of the equation.")
        for letter in term:
            width = spread if letter == "." else 1
            sizes[letter], rest = step.broadcast(sizes.get(letter, ()), rest[:width]), rest[width:]
    if not arrow:
        result = "." + "".join(sorted(each for each in left if each.isalpha() and left.count(each) == 1))
    return Fact(step.dtype(0), tuple(size for letter in result for size in sizes[letter]))
