"""A MatMul whose input is quantised as the model runs."""

from __future__ import annotations

from viewer.grouping.patterns.wiring import (
    Match,
    maker,
    operand,
    other,
    reader,
    result,
    weight_shape,
)
from viewer.ir import Node


def quantised_matmul(product: Node) -> Match:
    quantiser = maker(operand(product), "DynamicQuantizeLinear")
    cast = reader(product, "Cast")
    rescaled = reader(cast, "Mul")
    scale = maker(other(rescaled, result(cast)), "Mul")
    if quantiser is None or operand(product, 2) is not result(quantiser, 2):
        return []
    if weight_shape(operand(product, 1)) is None or weight_shape(other(scale, result(quantiser, 1))) is None:
        return []
    nodes = [scale, product, cast, rescaled]
    # Query, key and value share one quantiser, which then belongs to none of them.
    if all(use.node in nodes for value in quantiser.outputs if value for use in value.uses):
        nodes.insert(0, quantiser)
    bias = reader(rescaled, "Add")
    return [*nodes, bias] if len(weight_shape(other(bias, result(rescaled))) or ()) == 1 else nodes
