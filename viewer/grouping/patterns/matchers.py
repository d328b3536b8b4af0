"""Matches activations, norms and other known operations that are written as elementary operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from viewer.grouping.patterns.wiring import (
    Match,
    beside,
    declared_dims,
    equals,
    is_inverse_root,
    number,
    operand,
    operands,
    other,
    producer_of,
    result,
    setting,
    sole_consumer,
    weight_shape,
)
from viewer.grouping.qdq import float_uses
from viewer.ir import Element, Node, Value

_LARGEST_EPSILON = 0.01
_STEPS_TO_ANGLE = 8
_PASS_THROUGH = ("Cast", "Expand", "Gather", "Identity", "Mul", "Reshape", "Slice", "Squeeze", "Unsqueeze")


def silu(sigmoid: Node) -> Match:
    """Match x * sigmoid(x)."""
    product = sole_consumer(sigmoid, "Mul")
    return [sigmoid, product] if other(product, result(sigmoid)) is operand(sigmoid) else []


def gelu_erf(erf: Node) -> Match:
    """Match x/2 * (1 + erf(x / sqrt 2))."""
    scaled = producer_of(operand(erf), "Div", "Mul")
    if scaled and scaled.onnx_type == "Div":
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
    return [square, product] if square and operands(square) == [x, x] else []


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
    if widened and all(use.node in nodes for use in float_uses(x)):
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
    if again is None or operands(again) != operands(centred):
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
    products = {other(use.node, value): use.node for use in float_uses(value)} if value else {}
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
    is_square = equals(operand(square, 1), 2) if square.onnx_type == "Pow" else operand(square, 1) is x
    if not is_square or not axes or epsilon is None or not 0 <= epsilon <= _LARGEST_EPSILON:
        return None
    return _Deviation(x, axes, [square, mean, padded, root])


def _axes(mean: Node) -> Sequence[Element] | None:
    axes = setting(mean, "axes", 1)
    if mean.graph.dialect is None:
        return axes if mean.setting("keepdims", 1) else None
    rank = len(declared_dims(operand(mean)))
    if not rank or len(declared_dims(result(mean))) != rank:
        return None
    return [axis % rank - rank for axis in axes or () if isinstance(axis, int)]


def _are_last(axes: Sequence[Element]) -> bool:
    return set(axes) == set(range(-len(axes), 0))


def _division(root: Node) -> tuple[list[Node | None], Value | None]:
    """Return the nodes that divide by the square root, and the value that they divide."""
    step = root if is_inverse_root(root) else sole_consumer(root, "Div", "Reciprocal")
    if step and step.onnx_type == "Div":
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
    if shape and step and step.graph.dialect and _are_last(axes) and set(shape[: -len(axes)]) == {1}:
        return step  # A converter gives the weight the rank of the data.
    return step if shape is not None and len(shape) == len(axes) else None


def quantised_matmul(product: Node) -> Match:
    """Match a MatMul whose input is quantised at run time."""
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


def rotary(negation: Node) -> Match:
    """Match the rotary position embedding: x * cos + concat(-second half, first half) * sin."""
    joined = sole_consumer(negation, "Concat")
    if negation.graph.dialect:
        return []  # The operands of Slice and Split differ between formats.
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


def _uncentred_rms_norm(root: Node) -> Match:
    """Match an RMSNorm, unless it is the second half of a LayerNorm that could not be matched."""
    match = rms_norm(root)
    centred = producer_of(operand(match[0]), "Sub") if match else None
    return [] if producer_of(operand(centred, 1), "ReduceMean") else match


# The matchers, keyed by the operator at which each one starts its search.
MATCHERS: dict[str, tuple[tuple[str, Callable[[Node], Match]], ...]] = {
    "Sqrt": (("LayerNorm", layer_norm), ("RMSNorm", _uncentred_rms_norm)),
    "Erf": (("GELU", gelu_erf),),
    "Tanh": (("GELU", gelu_tanh),),
    "Sigmoid": (("SiLU", silu),),
    "Neg": (("Rotary embedding", rotary),),
    "MatMulInteger": (("Quantised MatMul", quantised_matmul),),
}
