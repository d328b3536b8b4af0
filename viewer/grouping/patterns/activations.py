"""Matches GELU and SiLU when they are written as elementary operators."""

from __future__ import annotations

import math

from viewer.grouping.patterns.wiring import (
    Match,
    beside,
    equals,
    operand,
    other,
    producer_of,
    result,
    sole_consumer,
)
from viewer.ir import Node, Value


def silu(sigmoid: Node) -> Match:
    """Match x * sigmoid(x)."""
    product = sole_consumer(sigmoid, "Mul")
    return [sigmoid, product] if other(product, result(sigmoid)) is operand(sigmoid) else []


def gelu_erf(erf: Node) -> Match:
    """Match x/2 * (1 + erf(x / sqrt 2))."""
    scaled = producer_of(operand(erf), "Div", "Mul")
    if scaled and scaled.op_type == "Div":
        x = operand(scaled) if equals(operand(scaled, 1), math.sqrt(2)) else None
    else:
        x = beside(scaled, math.sqrt(0.5))
    return [scaled, erf, *_gate(erf, x)]


def gelu_tanh(tanh: Node) -> Match:
    """Match x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3)))."""
    scaled = producer_of(operand(tanh), "Mul")
    total = producer_of(beside(scaled, math.sqrt(2 / math.pi)), "Add")
    for slot in (0, 1):
        x, term = operand(total, slot), producer_of(operand(total, 1 - slot), "Mul")
        if cube := _cube(beside(term, 0.044715), x):
            return [*cube, term, total, scaled, tanh, *_gate(tanh, x)]
    return []


def _cube(value: Value | None, x: Value | None) -> Match:
    if power := producer_of(value, "Pow"):
        return [power] if operand(power) is x and equals(operand(power, 1), 3) else []
    product = producer_of(value, "Mul")
    square = producer_of(other(product, x), "Mul")
    return [square, product] if square and square.inputs == [x, x] else []


def _gate(curve: Node, x: Value | None) -> Match:
    """Match the product of x, 1/2 and (1 + curve), in any order."""
    shifted = sole_consumer(curve, "Add")
    first = sole_consumer(shifted, "Mul")
    if x is None or first is None or beside(shifted, 1) is not result(curve):
        return [None]
    factor = other(first, result(shifted))
    if (half := producer_of(factor, "Mul")) and beside(half, 0.5) is x:
        return [shifted, half, first]
    second = sole_consumer(first, "Mul")
    last = other(second, result(first))
    is_gelu = (factor is x and equals(last, 0.5)) or (last is x and equals(factor, 0.5))
    return [shifted, first, second if is_gelu else None]
