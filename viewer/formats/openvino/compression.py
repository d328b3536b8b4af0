"""Recognise compressed weights, and read the scale and zero point of a FakeQuantize.

A compressed weight is a constant behind a Convert. If it is quantised, a Subtract of the zero point may
follow, then a Multiply by the scale, then a Reshape that joins its groups and another Convert.
"""

from __future__ import annotations

import math

from viewer.ir import Node, Tensor, Value
from viewer.ir.dialect import Quantisation
from viewer.ir.dtypes import BITS

_STEPS = ("Reshape", "Multiply", "Subtract", "Convert")
"""The nodes of a quantised weight, from its consumer back to the constant."""


def _stored(value: Value | None) -> Tensor | None:
    """Return the constant that a value is, possibly behind a Convert."""
    if value and value.producer and value.producer.op_type == "Convert":
        value = value.producer.input(0)
    return value.initializer if value else None


def decompresses(node: Node) -> bool:
    if node.op_type in ("Convert", "FakeQuantize", "FakeConvert"):
        return True
    value, kinds = next(iter(node.outputs), None), []
    for kind in _STEPS:
        if value and (step := value.producer) and step.op_type == kind:
            if kind != "Convert" and not _stored(step.input(1)):
                return False
            value = step.input(0)
            kinds.append(kind)
    tensor = value.initializer if value else None
    if tensor is None or len(kinds) < 2 or kinds[-1] != "Convert" or tensor.dtype in (None, "bool", "string"):
        return False
    result = node.outputs[0].declared if node.outputs[0] else None
    is_quantised = "int" in (tensor.dtype or "") or BITS[tensor.dtype or ""] <= 8
    return is_quantised and result is not None and "float" in (result.dtype or "")


def scale_operands(value: Value) -> tuple[Tensor, Tensor | None] | None:
    operands: dict[str, Tensor | None] = {}
    for kind in ("Convert", "Subtract", "Multiply"):
        if len(value.uses) == 1 and (node := value.uses[0].node).op_type == kind and decompresses(node):
            if value.uses[0].slot or (after := next(iter(node.outputs), None)) is None:
                return None
            operands[kind], value = _stored(node.input(1)), after
    return (scale, operands.get("Subtract")) if (scale := operands.get("Multiply")) else None


def fake_quantisation(node: Node) -> Quantisation | None:
    """Express the output levels of a FakeQuantize, numbered from zero, as one scale and zero point."""
    levels, tensors = node.setting("levels"), [_stored(node.input(slot)) for slot in (3, 4)]
    match [each.elements() if each and each.count == 1 else None for each in tensors]:
        case [[float(low)], [float(high)]] if isinstance(levels, int) and levels > 1:
            scale = (high - low) / (levels - 1)
        case _:
            return None
    if not 0 < scale < math.inf or not math.isfinite(zero := -low / scale):
        return None
    # The bounds were rounded when they were stored.
    is_whole = abs(zero - round(zero)) < (0.1 if tensors[0] and tensors[0].dtype == "float16" else 0.001)
    return Quantisation([scale], [round(zero)]) if is_whole else None
