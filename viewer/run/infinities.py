"""Tells where an infinity comes from, and whether it looks deliberate."""

from __future__ import annotations

import math
from typing import NamedTuple

from viewer.ir import Node, Tensor
from viewer.run.records import Seen

_CHANGES_SIGN = frozenset(("Neg", "Abs", "Mul", "Div", "Sub", "Pow", "MatMul", "Gemm", "Conv", "Einsum"))
_FLOORS = (-65504.0, -3.3895313892515355e38, -3.4028234663852886e38, -1.7976931348623157e308)
"""The lowest float16, bfloat16, float32 and float64, which exporters use for minus infinity."""
_FILLS = frozenset(
    ("Where", "Expand", "Pad", "Trilu", "Cast", "CastLike", "Identity", "ScatterND", "Min", "Max")
)


class InfinityCause(NamedTuple):
    is_deliberate: bool
    words: str


def infinity_cause(node: Node, made: Seen, computed: list[Seen], stored: list[Seen]) -> InfinityCause | None:
    """Explains an infinity in a node's result. Returns None if an earlier node produced it."""
    is_negative = made.infinities == made.negative_infinities
    if any(each.infinities > each.negative_infinities for each in computed):
        return None
    if any(each.infinities for each in computed) and (is_negative or node.op_type in _CHANGES_SIGN):
        return None
    for each in stored:
        if each.infinities:
            is_single = math.prod(each.shape or ()) == 1
            is_mask = each.infinities == each.negative_infinities and (is_single or each.min == each.max)
            return InfinityCause(
                is_mask or (is_single and node.op_type in _FILLS), f"from the stored {each.name}"
            )
    if _holds_infinity(node):
        return InfinityCause(True, "from its own attribute")
    operands = (*computed, *stored)
    if (
        is_negative
        and node.op_type in ("Add", "Cast", "CastLike")
        and any(e.min in _FLOORS for e in operands)
    ):
        return InfinityCause(True, "from the lowest number of a float type")
    return InfinityCause(
        False, "from finite inputs" if not any(e.infinities for e in operands) else "of a new sign"
    )


def _holds_infinity(node: Node) -> bool:
    for attribute in node.attributes:
        held = attribute.value
        numbers = held.elements() or () if isinstance(held, Tensor) else [held]
        if any(isinstance(number, float) and math.isinf(number) for number in numbers):
            return True
    return False
