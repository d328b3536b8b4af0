"""Matches LayerNorm and RMSNorm when they are written as elementary operators, starting at the Sqrt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from viewer.grouping.patterns.wiring import (
    Match,
    equals,
    number,
    operand,
    other,
    producer_of,
    result,
    setting,
    sole_consumer,
    weight_shape,
)
from viewer.ir import Element, Node, Value

_LARGEST_EPSILON = 0.01


class _Deviation(NamedTuple):
    """The nodes that compute sqrt(mean(x^2) + epsilon)."""

    x: Value
    axes: Sequence[Element]
    nodes: list[Node | None]


def rms_norm(root: Node) -> Match:
    if (deviation := _deviation(root)) is None:
        return []
    division, dividend = _division(root)
    x = deviation.x
    widened = producer_of(x, "Cast")
    # Some models cast x to a wider type for the mean, but divide the original x.
    if dividend is None or dividend not in (x, operand(widened)):
        return []
    nodes = [*deviation.nodes, *division]
    if widened and all(use.node in nodes for use in x.uses):
        nodes.insert(0, widened)
    narrowed = sole_consumer(nodes[-1], "Cast")
    if scale := _affine(narrowed or nodes[-1], "Mul", deviation.axes):
        return [*nodes, *([narrowed] if narrowed else []), scale]
    return nodes if _are_last(deviation.axes) else []


def layer_norm(root: Node) -> Match:
    if (deviation := _deviation(root)) is None:
        return []
    widened = producer_of(deviation.x, "Cast")
    centred = producer_of(operand(widened) or deviation.x, "Sub")
    copy = producer_of(operand(centred, 1), "Identity")
    mean = producer_of(operand(copy) if copy else operand(centred, 1), "ReduceMean")
    if not centred or not mean or operand(mean) is not operand(centred) or _axes(mean) != deviation.axes:
        return []
    nodes = [*filter(None, (mean, copy, centred, widened)), *deviation.nodes]
    division, dividend = _division(root)
    again = producer_of(dividend, "Sub")
    if again is None or again.inputs != centred.inputs:
        is_scaled = len(weight_shape(dividend) or ()) == len(deviation.axes)
        return [*nodes, *division, *_keras_tail(division[-1], mean)] if is_scaled else []
    nodes += [again, *division]
    if scale := _affine(nodes[-1], "Mul", deviation.axes):
        shift = _affine(scale, "Add", deviation.axes)
        return [*nodes, scale, shift] if shift else [*nodes, scale]
    return nodes if _are_last(deviation.axes) else []


def _keras_tail(factor: Node | None, mean: Node) -> Match:
    """Match the way Keras ends a LayerNorm: x * factor + (beta - mean * factor)."""
    value = result(factor)
    products = {other(use.node, value): use.node for use in value.uses} if value else {}
    scaled, moved = (producer_of(result(products.get(v)), "Mul") for v in (operand(mean), result(mean)))
    shift = sole_consumer(moved, "Sub")
    total = sole_consumer(shift, "Add")
    is_norm = weight_shape(operand(shift)) is not None and other(total, result(shift)) is result(scaled)
    return [scaled, moved, shift, total if is_norm else None]


def _deviation(root: Node) -> _Deviation | None:
    padded = producer_of(operand(root), "Add")
    mean = producer_of(operand(padded), "ReduceMean") or producer_of(operand(padded, 1), "ReduceMean")
    square = producer_of(operand(mean), "Pow", "Mul")
    if mean is None or square is None or (x := operand(square)) is None:
        return None
    epsilon, axes = number(other(padded, result(mean))), _axes(mean)
    is_square = equals(operand(square, 1), 2) if square.op_type == "Pow" else operand(square, 1) is x
    if not is_square or not axes or epsilon is None or not 0 <= epsilon <= _LARGEST_EPSILON:
        return None
    return _Deviation(x, axes, [square, mean, padded, root])


def _axes(mean: Node) -> Sequence[Element] | None:
    keeps = mean.attribute("keepdims")
    return setting(mean, "axes", 1) if keeps is None or keeps.value else None


def _are_last(axes: Sequence[Element]) -> bool:
    return set(axes) == set(range(-len(axes), 0))


def _division(root: Node) -> tuple[list[Node | None], Value | None]:
    """Return the nodes that divide by the square root, and the value that they divide."""
    step = sole_consumer(root, "Div", "Reciprocal")
    if step and step.op_type == "Div":
        if operand(step, 1) is not result(root):
            return [None], None
        if not equals(operand(step), 1):
            return [step], operand(step)
    product = sole_consumer(step, "Mul")
    return [step, product], other(product, result(step))


def _affine(node: Node | None, operator: str, axes: Sequence[Element]) -> Node | None:
    """Return the next node if it applies a weight with one dimension for each normalised axis."""
    step = sole_consumer(node, operator)
    shape = weight_shape(other(step, result(node)))
    return step if shape is not None and len(shape) == len(axes) else None
