"""Checks what operators require of their operands, beyond what shape inference needs to give a result.

A check raises ShapeMismatchError for operands that can never fit, and yields the sizes that must be equal.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from viewer.shapes.formula import Size, lowest, product
from viewer.shapes.step import NotKnownError, Shape, ShapeMismatchError, Step, axis_in, shape_text


class Equal(NamedTuple):
    a: Size
    b: Size
    what: str
    """Describes `a` and `b`, as the subject of a sentence."""
    broadcasts: bool = False
    """Whether `a` may also be 1."""
    is_width: bool = False
    """Whether `b` is the number of features that a weight takes."""


Check = Callable[[Step], Iterator[Equal] | None]

CHECKS: dict[str, list[Check]] = {}
"""The checks for each operator of the standard domain."""

_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_WEIGHT_AND_BIAS = {"Conv": (1, 2), "ConvInteger": (1, None), "QLinearConv": (3, 8), "DeformConv": (1, 3)}
_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
BROADCASTING = (
    "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual "
    "Max Mean Min Mod Mul Or Pow PRelu Sub Sum Where Xor"
)


def required(step: Step) -> list[Equal]:
    """Return a node's required equalities that involve dynamic dims.

    Raise ShapeMismatchError if it can never run.
    """
    pending = []
    if 0 in (step.input(0).shape or ()):  # Runtimes often return early on an empty tensor.
        return []
    for each in CHECKS.get(step.op_type, ()):
        try:
            for equal in each(step) or ():
                a, b = equal.a, equal.b
                if a == b or (equal.broadcasts and a == 1):
                    continue
                if isinstance(a, int) and isinstance(b, int):
                    raise ShapeMismatchError(f"{equal.what} must be equal, but are {a} and {b}.")
                pending.append(equal)
        except (NotKnownError, *_MALFORMED):
            continue
    return pending


def check(op_types: str) -> Callable[[Check], Check]:
    def register(function: Check) -> Check:
        for op_type in op_types.split():
            CHECKS.setdefault(op_type, []).append(function)
        return function

    return register


def _divides(size: Size, parts: int, things: str, into: str) -> None:
    if parts < 1 or (isinstance(size, int) and size % parts):
        raise ShapeMismatchError(f"{shape_text([size])[1:-1]} {things} do not divide into {parts} {into}.")


def _unidirectional_broadcast(operand: Shape, full: Shape, name: str) -> Iterator[Equal]:
    """Yield the equalities needed to broadcast `operand` to the shape `full`."""
    if len(operand) > len(full):
        raise ShapeMismatchError(f"{name} {shape_text(operand)} does not broadcast to {shape_text(full)}.")
    for size, whole in zip(operand[::-1], full[::-1], strict=False):
        if size != 1:
            yield Equal(size, whole, f"A size of {name} and the size that it applies to", True, True)


@check(" ".join([*_WEIGHT_AND_BIAS, "ConvTranspose"]))
def _convolution(step: Step) -> Iterator[Equal]:
    weight_slot, bias_slot = _WEIGHT_AND_BIAS.get(step.op_type, (1, 2))
    weight, groups = step.shape(weight_slot), step.attribute("group", 1)
    if step.op_type == "ConvTranspose":
        _divides(weight[0], groups, "channels", "groups")
        taken, made = weight[0], weight[1] * groups
    else:
        _divides(weight[0], groups, "output channels", "groups")
        taken, made = weight[1] * groups, weight[0]
    if bias_slot and step.input(bias_slot).shape is not None:
        yield Equal(product(step.shape(bias_slot)), made, "The bias's length and the output's channels")
    for given, real in zip(step.attribute("kernel_shape", ()), weight[2:], strict=False):
        yield Equal(given, real, "kernel_shape and the weight's kernel size")
    yield Equal(len(step.shape(0)), len(weight), "The input's rank and the weight's")
    yield Equal(step.shape(0)[1], taken, "The input's channels and the weight's", is_width=True)


@check("BatchNormalization InstanceNormalization GroupNormalization")
def _per_channel(step: Step) -> Iterator[Equal]:
    channels = step.shape(0)[1]
    if step.op_type == "GroupNormalization":
        _divides(channels, step.attribute("num_groups"), "channels", "groups")
        if step.opset < 21:
            return
    for slot in range(1, len(step.inputs)) if step.attribute("spatial", 1) else ():
        (length,) = step.shape(slot)
        yield Equal(channels, length, f"The input's channels and the length of input {slot}", is_width=True)


@check("LayerNormalization RMSNormalization")
def _layer_normalization(step: Step) -> Iterator[Equal]:
    shape = step.shape(0)
    normalized = product(shape[axis_in(step.attribute("axis", -1), len(shape)) :])
    for slot, name in ((1, "the scale"), (2, "the bias")):
        # ONNX Runtime takes any shape that has the right number of elements.
        if step.has(slot) and isinstance(normalized, int) and product(step.shape(slot)) != normalized:
            yield from _unidirectional_broadcast(step.shape(slot), shape, name)


@check("QuantizeLinear DequantizeLinear")
def _per_axis(step: Step) -> Iterator[Equal]:
    (length,), shape = step.shape(1), step.shape(0)
    if isinstance(length, int) and length > 1 and not step.attribute("block_size"):
        size = shape[axis_in(step.attribute("axis", 1), len(shape))]
        yield Equal(size, length, "The size of the axis and the number of scales", is_width=True)
        yield Equal(product(step.shape(2)), length, "The numbers of zero points and of scales")


@check("DepthToSpace SpaceToDepth")
def _blocks(step: Step) -> None:
    (_, depth, height, width), block = step.shape(0), step.attribute("blocksize")
    if step.op_type == "DepthToSpace":
        _divides(depth, block**2, "channels", "positions of a block")
    for size in (height, width) if step.op_type == "SpaceToDepth" else ():
        if isinstance(size, int) and size % block:
            raise ShapeMismatchError(f"A size of {size} does not divide into blocks of {block}.")


@check("MatMul MatMulInteger")
def _matmul(step: Step) -> Iterator[Equal]:
    a, b = step.shape(0), step.shape(1)
    yield Equal(a[-1], b[-2] if len(b) > 1 else b[0], "The inner sizes", is_width=True)
    yield from _broadcast([a[:-2], b[:-2]])


@check("Gemm")
def _gemm(step: Step) -> Iterator[Equal]:
    rows, inner = step.shape(0)[:: -1 if step.attribute("transA") else 1]
    other, columns = step.shape(1)[:: -1 if step.attribute("transB") else 1]
    yield Equal(inner, other, "The inner sizes", is_width=True)
    for equal in _unidirectional_broadcast(step.shape(2), (rows, columns), "C"):
        yield equal._replace(is_width=False)


@check(" ".join(_GATES))
def _recurrent(step: Step) -> Iterator[Equal]:
    is_batch_first, (_, rows, taken) = step.attribute("layout", 0), step.shape(1)
    hidden, data = step.attribute("hidden_size") or step.shape(2)[2], step.shape(0)
    yield Equal(rows, _GATES[step.op_type] * hidden, "The rows of W and those that hidden_size needs")
    yield Equal(data[2], taken, "The input's features and those of W", is_width=True)
    batch = data[0 if is_batch_first else 1]
    for slot in (5, 6):
        if step.input(slot).shape is not None:
            state = step.shape(slot)
            yield Equal(batch, state[0 if is_batch_first else 1], "The input's batch and the initial state's")
            yield Equal(state[2], hidden, "The initial state's size and hidden_size", is_width=True)
    yield Equal(batch, step.shape(4)[0], "The input's batch and the length of sequence_lens")


@check(BROADCASTING)
def _elementwise(step: Step) -> Iterator[Equal]:
    if step.opset >= 7:  # Before opset 7, operands were not aligned at the last axis.
        shapes = [step.shape(slot) for slot in range(len(step.inputs))]
        yield from (each._replace(is_width=True) for each in _broadcast([shape[-1:] for shape in shapes]))
        yield from _broadcast([shape[:-1] for shape in shapes])


def _broadcast(shapes: list[Shape]) -> Iterator[Equal]:
    for axis in range(-max(map(len, shapes)), 0):
        sizes = [shape[axis] for shape in shapes if len(shape) >= -axis]
        if fixed := next((size for size in sizes if isinstance(size, int) and size > 1), 0):
            yield from (Equal(size, fixed, "Sizes that are broadcast", broadcasts=True) for size in sizes)


@check("Reshape")
def _reshape(step: Step) -> Iterator[Equal]:
    shape, target = step.shape(0), step.elements(1) if step.has(1) else step.attribute("shape")
    copies = not step.attribute("allowzero")
    sizes = [shape[axis] if size == 0 and copies else size for axis, size in enumerate(target)]
    # A computed size may turn out to be -1, unless it is the size of a tensor.
    if all(size is not None and lowest(size) >= 0 for size in sizes):
        yield Equal(product(shape), product(sizes), "The numbers of elements before and after")


@check("Concat")
def _concat(step: Step) -> Iterator[Equal]:
    shapes = [step.shape(slot) for slot in range(len(step.inputs))]
    axis = axis_in(step.attribute("axis", 1), len(shapes[0]))
    # ONNX Runtime allows the other dims of an empty input to differ.
    shapes = [shape for shape in shapes if 0 not in shape]
    for position, sizes in enumerate(zip(*shapes, strict=True)):
        fixed = next((size for size in sizes if isinstance(size, int)), None)
        if position != axis and fixed is not None:
            yield from (Equal(size, fixed, f"The sizes on axis {position}") for size in sizes)


@check("Split")
def _split(step: Step) -> Iterator[Equal]:
    if sizes := step.numbers(1, "split"):
        yield Equal(len(sizes), step.output_count, "The numbers of sizes and of outputs")
        size = step.shape(0)[axis_in(step.attribute("axis", 0), len(step.shape(0)))]
        yield Equal(size, sum(sizes), "The size that is split and the sum of the parts")
    elif (count := step.attribute("num_outputs")) is not None and count < step.output_count:
        raise ShapeMismatchError(f"num_outputs is {count}, but it has {step.output_count} outputs.")


@check("Squeeze")
def _squeeze(step: Step) -> Iterator[Equal]:
    shape = step.shape(0)
    for axis in step.numbers(1, "axes") or ():
        yield Equal(shape[axis_in(axis, len(shape))], 1, "A squeezed size and 1")


@check("Expand")
def _expand(step: Step) -> Iterator[Equal]:
    yield from _broadcast([step.shape(0), tuple(1 if size is None else size for size in step.elements(1))])


@check("Clip")
def _clip(step: Step) -> None:
    for slot in (1, 2):
        shape = step.input(slot).shape or ()
        if math.prod(size if isinstance(size, int) else 1 for size in shape) > 1:
            raise ShapeMismatchError(f"A bound must be a scalar, not {shape_text(shape)}.")
