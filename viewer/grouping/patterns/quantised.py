"""Matches a MatMul whose input is quantised at run time."""

from __future__ import annotations

from viewer.grouping.patterns.wiring import (
    Match,
    operand,
    other,
    producer_of,
    result,
    sole_consumer,
    weight_shape,
)
from viewer.ir import Node


def quantised_matmul(product: Node) -> Match:
    quantiser = producer_of(operand(product), "DynamicQuantizeLinear")
    cast = sole_consumer(product, "Cast")
    rescaled = sole_consumer(cast, "Mul")
    scale = producer_of(other(rescaled, result(cast)), "Mul")
    if quantiser is None or operand(product, 2) is not result(quantiser, 2):
        return []
    if weight_shape(operand(product, 1)) is None or weight_shape(other(scale, result(quantiser, 1))) is None:
        return []
    nodes = [scale, product, cast, rescaled]
    # The query, key and value projections may share one quantiser, which then belongs to none of them.
    if all(use.node in nodes for value in quantiser.outputs if value for use in value.uses):
        nodes.insert(0, quantiser)
    bias = sole_consumer(rescaled, "Add")
    return [*nodes, bias] if len(weight_shape(other(bias, result(rescaled))) or ()) == 1 else nodes
