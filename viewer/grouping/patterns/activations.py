"""GELU and SiLU, written out."""

from __future__ import annotations

import math

from viewer.grouping.patterns.wiring import (
    Match,
    beside,
    equals,
    maker,
    operand,
    other,
    reader,
    result,
)
from viewer.ir import Node, Value


def silu(sigmoid: Node) -> Match:
    """x * sigmoid(x)"""
    product = reader(sigmoid, "Mul")
    return [sigmoid, product] if other(product, result(sigmoid)) is operand(sigmoid) else []


def gelu_erf(erf: Node) -> Match:
    """x/2 * (1 + erf(x / sqrt 2))"""
    scaled = maker(operand(erf), "Div", "Mul")
    if scaled and scaled.op_type == "Div":
        x = operand(scaled) if equals(operand(scaled, 1), math.sqrt(2)) else None
    else:
        x = beside(scaled, math.sqrt(0.5))
    return [scaled, erf, *_gate(erf, x)]


def gelu_tanh(tanh: Node) -> Match:
    """x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3)))"""
    scaled = maker(operand(tanh), "Mul")
    total = maker(beside(scaled, math.sqrt(2 / math.pi)), "Add")
    for slot in (0, 1):
        x, term = operand(total, slot), maker(operand(total, 1 - slot), "Mul")
        if cube := _cube(beside(term, 0.044715), x):
            return [*cube, term, total, scaled, tanh, *_gate(tanh, x)]
    return []


def _cube(value: Value | None, x: Value | None) -> Match:
    if power := maker(value, "Pow"):
        return [power] if operand(power) is x and equals(operand(power, 1), 3) else []
    product = maker(value, "Mul")
    square = maker(other(product, x), "Mul")
    return [square, product] if square and square.inputs == [x, x] else []


def _gate(curve: Node, x: Value | None) -> Match:
    """The product of x, 1/2 and 1 + curve, in any order."""
    shifted = reader(curve, "Add")
    first = reader(shifted, "Mul")
    if x is None or first is None or beside(shifted, 1) is not result(curve):
        return [None]
    factor = other(first, result(shifted))
    if (half := maker(factor, "Mul")) and beside(half, 0.5) is x:
        return [shifted, half, first]
    second = reader(first, "Mul")
    last = other(second, result(first))
    is_gelu = (factor is x and equals(last, 0.5)) or (last is x and equals(factor, 0.5))
    return [shifted, first, second if is_gelu else None]
