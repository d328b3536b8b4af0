"""Matches the rotary position embedding: x * cos + concat(-second half, first half) * sin."""

from __future__ import annotations

from viewer.grouping.patterns.wiring import Match, operand, other, producer_of, result, setting, sole_consumer
from viewer.ir import Node, Value

_STEPS_TO_ANGLE = 8
_PASS_THROUGH = ("Cast", "Expand", "Gather", "Identity", "Mul", "Reshape", "Slice", "Squeeze", "Unsqueeze")


def rotary(negation: Node) -> Match:
    joined = sole_consumer(negation, "Concat")
    if joined is None or len(joined.inputs) != 2 or operand(joined) is not result(negation):
        return []
    halves = _halves(operand(joined, 1), operand(negation))
    rotated = sole_consumer(joined, "Mul")
    total = sole_consumer(rotated, "Add")
    kept = producer_of(other(total, result(rotated)), "Mul")
    cos, sin = other(kept, operand(halves[0])) if halves else None, other(rotated, result(joined))
    if cos is None or cos is sin or _trig_operator(cos) == "Sin" or _trig_operator(sin) == "Cos":
        return []
    return [*halves, negation, joined, rotated, kept, total]


def _halves(first: Value | None, second: Value | None) -> Match:
    if split := producer_of(first, "Split"):
        sizes = setting(split, "split", 1)
        return [split] if split.outputs == [first, second] and len(set(sizes or [0])) == 1 else []
    low, high = producer_of(first, "Slice"), producer_of(second, "Slice")
    if low is None or high is None or operand(low) is not operand(high):
        return []
    # A split point that is computed from the shape is None for both slices.
    meet = setting(low, "starts", 1) == [0] and setting(low, "ends", 2) == setting(high, "starts", 1)
    is_dense = all(setting(half, "steps", 4) in (None, [1]) for half in (low, high))
    return [low, high] if meet and is_dense and setting(low, "axes", 3) == setting(high, "axes", 3) else []


def _trig_operator(value: Value | None) -> str:
    """Return "Cos" or "Sin" if that operator computes the value, or "" if neither is found."""
    for _ in range(_STEPS_TO_ANGLE):
        if curve := producer_of(value, "Cos", "Sin"):
            return curve.op_type
        value = operand(producer_of(value, *_PASS_THROUGH))
    return ""
