"""Operators that work on each element, with broadcasting."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from viewer.ir.dtypes import DTYPES
from viewer.shapes.facts import Fact
from viewer.shapes.formula import (
    Formula,
    at_least,
    at_least_unless_empty,
    ceil_divide,
    highest,
    lowest,
    maximum,
    minimum,
)
from viewer.shapes.standard.elements import FLOATS, Array, Quotient, array, converted, small
from viewer.shapes.step import Outputs, ShapeMismatchError, Step, rule

_FINEST_STEP = 1024


def _truncated(a: Any, b: Any) -> Any:
    """Divide as integer Div does, rounding towards zero."""
    signs = [1 if lowest(each) >= 0 else -1 if highest(each) <= 0 else 0 for each in (a, b)]
    if all(signs):
        return (a * signs[0]) // (b * signs[1]) * signs[0] * signs[1]
    return a // b if a // b * b == a else None


def _floored(step: Step, a: Any, b: Any) -> Any:
    """Divide a size such as `n - 1`, which is negative only for an empty input, and record the condition."""
    if not isinstance(a, Formula) or a.newest or lowest(b) < 0 or not at_least_unless_empty(a, 0):
        return None
    step.assume(a, 0)
    return a // b


def _less(a: Any, b: Any) -> bool | None:
    return True if at_least(b, a + 1) else False if at_least(a, b) else None


def _not(a: bool | None) -> bool | None:
    return None if a is None else not a


_SHARED: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sum": lambda *terms: functools.reduce(operator.add, terms),
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Neg": operator.neg,
}
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    **_SHARED,
    "Div": lambda a, b: a / b if isinstance(a, float) else _truncated(a, b),
    "Mod": operator.mod,
    "Pow": lambda a, b: a**b if isinstance(a, int) and isinstance(b, int) and 0 <= b < 64 else math.pow(a, b),
    "Min": lambda *all_: min(all_),
    "Max": lambda *all_: max(all_),
    "Abs": abs,
    "Floor": math.floor,
    "Ceil": math.ceil,
    "Round": round,
    "Sqrt": math.sqrt,
    "Reciprocal": lambda a: 1 / a,
    "Relu": lambda a: max(a, 0),
    "Sign": lambda a: (a > 0) - (a < 0),
    "Not": operator.not_,
    "And": operator.and_,
    "Or": operator.or_,
    "Xor": operator.xor,
    "Equal": operator.eq,
    "Less": operator.lt,
    "Greater": operator.gt,
    "LessOrEqual": operator.le,
    "GreaterOrEqual": operator.ge,
}
_ON_FORMULAS: dict[str, Callable[..., Any]] = {
    **_SHARED,
    "Div": _truncated,
    "Mod": operator.mod,
    "Pow": lambda a, b: math.prod([a] * b) if b in (1, 2, 3) else None,
    "Min": lambda *all_: functools.reduce(minimum, all_),
    "Max": lambda *all_: functools.reduce(maximum, all_),
    "Abs": lambda a: maximum(a, -a),
    "Relu": lambda a: maximum(a, 0),
    **dict.fromkeys(("Floor", "Ceil", "Round"), lambda a: a),
    "Equal": lambda a, b: True if a == b else False if _less(a, b) or _less(b, a) else None,
    "Less": _less,
    "Greater": lambda a, b: _less(b, a),
    "LessOrEqual": lambda a, b: _not(_less(b, a)),
    "GreaterOrEqual": lambda a, b: _not(_less(a, b)),
}
_COMPARING = ("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
_UNFOLLOWED = ("Mean", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "StringConcat")


def _element(step: Step, *operands: Any) -> Any:
    op_type = step.op_type
    if op_type == "Where":
        condition, a, b = operands
        return a if condition or a == b else None if condition is None else b
    if None in operands:
        return (
            False
            if op_type == "And" and False in operands
            else (op_type == "Or" and True in operands) or None
        )
    if op_type == "Mod" and step.attribute("fmod") and min(map(lowest, operands)) < 0:
        return None
    try:
        if all(isinstance(each, int | float) for each in operands):
            return _ON_NUMBERS[op_type](*operands)
        if step.dtype(0) in FLOATS:
            return _in_floating_point(op_type, operands)
        found = _ON_FORMULAS[op_type](*operands)
        return _floored(step, *operands) if found is None and op_type == "Div" else found
    except (ArithmeticError, KeyError, ValueError):
        return None


def _in_floating_point(op_type: str, operands: tuple[Any, ...]) -> Any:
    """Evaluate only what rounding cannot change: whole numbers, and one division or exact scaling."""
    a, b = operands[0], operands[-1]
    if isinstance(a, Quotient) and op_type in ("Floor", "Ceil"):
        return a.above // a.below if op_type == "Floor" else ceil_divide(a.above, a.below)
    if op_type == "Mul" and isinstance(a, float):
        a, b = b, a
    if op_type in ("Mul", "Div") and isinstance(a, Formula) and isinstance(b, float) and b > 0:
        above, below = b.as_integer_ratio()[:: 1 if op_type == "Mul" else -1]
        if min(above, below) == 1 or max(above, below) <= _FINEST_STEP:
            scaled = a * above
            return scaled // below if scaled % below == 0 else Quotient(scaled, below)
    whole = [int(each) if isinstance(each, float) and each.is_integer() else each for each in operands]
    if op_type == "Div" or not all(isinstance(each, int | Formula) for each in whole):
        return None
    return _ON_FORMULAS[op_type](*whole)


@rule("", *_ON_NUMBERS, *_UNFOLLOWED, "Where")
def _elementwise(step: Step) -> Outputs:
    slots = range(len(step.inputs))
    typed = slots[1:] if step.op_type == "Where" else slots[:1] if step.op_type == "Pow" else slots
    dtypes = sorted(set(filter(None, map(step.dtype, typed))))
    if len(dtypes) > 1:
        raise ShapeMismatchError(f"The operands must have one element type, but are {' and '.join(dtypes)}.")
    dtype = "bool" if step.op_type in _COMPARING else dtypes[0] if dtypes else None
    if step.opset < 7 and step.attribute("broadcast"):
        return step.like(0, dtype)
    if any(step.input(slot).shape is None for slot in slots):
        return Fact(dtype)
    shape = step.broadcast(*map(step.shape, slots))
    if (size := small(shape)) is None or all(step.input(slot).elements is None for slot in slots):
        return Fact(dtype, shape)
    columns = [(array(step.input(slot)) or Array((), (None,))).broadcast_to(size).flat for slot in slots]
    return Fact(
        dtype, shape, tuple(converted(_element(step, *row), dtype) for row in zip(*columns, strict=True))
    )


@rule("", "Cast", "CastLike")
def _cast(step: Step) -> Outputs:
    dtype = step.dtype(1) if step.op_type == "CastLike" else DTYPES[step.attribute("to")]
    held = step.input(0).elements
    if held and step.dtype(0) == "float32" and dtype not in ("float32", "bool"):
        for each in held:
            step.assume_exact_in_float32(each.above if isinstance(each, Quotient) else each)
    return Fact(dtype, step.input(0).shape, held and tuple(converted(each, dtype) for each in held))


@rule("", "Clip")
def _clip(step: Step) -> Outputs:
    held = step.input(0).elements
    if held is None or step.opset < 11 or step.dtype(0) in FLOATS:
        return step.like(0)
    for slot, bound in ((1, maximum), (2, minimum)):
        if step.has(slot):
            (limit,) = step.elements(slot)
            held = tuple(None if each is None or limit is None else bound(each, limit) for each in held)
    return step.input(0)._replace(elements=held)


@rule("", "Identity")
def _identity(step: Step) -> Outputs:
    return step.input(0)


@rule("", "PRelu")
def _prelu(step: Step) -> Outputs:
    """Broadcast the input and the slope in both directions, as ONNX Runtime does."""
    if step.opset < 7 or step.input(1).shape is None:
        return step.like(0)
    return Fact(step.dtype(0), step.broadcast(step.shape(0), step.shape(1)))
