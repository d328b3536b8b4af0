"""The rotary position embedding: x * cos + concat(-second half, first half) * sin."""

from __future__ import annotations

from viewer.grouping.patterns.wiring import Match, maker, operand, other, reader, result, setting
from viewer.ir import Node, Value

_STEPS_TO_ANGLE = 8
_CARRIERS = ("Cast", "Expand", "Gather", "Identity", "Mul", "Reshape", "Slice", "Squeeze", "Unsqueeze")


def rotary(negation: Node) -> Match:
    joined = reader(negation, "Concat")
    if joined is None or len(joined.inputs) != 2 or operand(joined) is not result(negation):
        return []
    halves = _halves(operand(joined, 1), operand(negation))
    turned = reader(joined, "Mul")
    total = reader(turned, "Add")
    kept = maker(other(total, result(turned)), "Mul")
    cos, sin = other(kept, operand(halves[0])) if halves else None, other(turned, result(joined))
    if cos is None or cos is sin or _curve(cos) == "Sin" or _curve(sin) == "Cos":
        return []
    return [*halves, negation, joined, turned, kept, total]


def _halves(first: Value | None, second: Value | None) -> Match:
    if split := maker(first, "Split"):
        sizes = setting(split, "split", 1)
        return [split] if split.outputs == [first, second] and len(set(sizes or [0])) == 1 else []
    low, high = maker(first, "Slice"), maker(second, "Slice")
    if low is None or high is None or operand(low) is not operand(high):
        return []
    # A middle that is computed from the shape is None on both sides.
    meet = setting(low, "starts", 1) == [0] and setting(low, "ends", 2) == setting(high, "starts", 1)
    is_dense = all(setting(half, "steps", 4) in (None, [1]) for half in (low, high))
    return [low, high] if meet and is_dense and setting(low, "axes", 3) == setting(high, "axes", 3) else []


def _curve(value: Value | None) -> str:
    """Cos or Sin, where the table is computed and not stored."""
    for _ in range(_STEPS_TO_ANGLE):
        if curve := maker(value, "Cos", "Sin"):
            return curve.op_type
        value = operand(maker(value, *_CARRIERS))
    return ""
