"""Count the multiply-accumulates of a builtin operator, and the iterations of a WHILE."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from viewer.formats.tflite.operators import DOMAIN, ONNX_OPERATORS, WITHOUT_PRODUCTS
from viewer.ir import Node, Value
from viewer.ir.constants import constant_elements
from viewer.ir.dialect import Dims

_FILTER_AXES = {
    "CONV_2D": slice(1, None),
    "DEPTHWISE_CONV_2D": slice(1, 3),
    "CONV_3D": slice(4),
    "FULLY_CONNECTED": slice(1, None),
}
"""The axes of the weights that each output element sums over."""


def count_macs(node: Node, dims: Dims, input_names: Sequence[str]) -> int | None:
    kind, performed = node.op_type, ONNX_OPERATORS.get(node.op_type, ("",))[0]
    if kind in _FILTER_AXES:
        return prod(dims(node.outputs[0])) * prod(dims(node.inputs[1])[_FILTER_AXES[kind]])
    if performed == "ConvTranspose":
        return prod(dims(node.inputs[2])) * prod(dims(node.inputs[1])[:-1])
    if kind == "BATCH_MATMUL":
        return prod(dims(node.outputs[0])) * dims(node.inputs[0])[-2 if node.setting("adj_x") else -1]
    if kind == "STABLEHLO_DOT_GENERAL":
        left, shared = dims(node.inputs[0]), node.setting("lhs_contracting_dimensions", ())
        return prod(dims(node.outputs[0])) * prod(left[axis] for axis in shared)
    if performed in ("LSTM", "RNN") or kind == "SVDF":
        # Each step of each sequence multiplies every matrix once. Peephole weights are vectors.
        slots = zip(node.inputs, input_names, strict=False)
        weights = (dims(value) for value, name in slots if value and name.endswith("weights"))
        return prod(dims(node.inputs[0])[:-1]) * sum(prod(shape) for shape in weights if len(shape) == 2)
    if performed in ("Conv", "DFT", "If", "Loop"):
        return None
    return 0 if performed or kind in WITHOUT_PRODUCTS else None


def count_trips(loop: Node) -> int | None:
    """Count the iterations of a WHILE whose condition only compares counters with constants."""
    if loop.op_type != "WHILE" or len(loop.subgraphs) != 2:
        return None
    condition, body = loop.subgraphs
    if not len(loop.inputs) == len(condition.inputs) == len(body.inputs) == len(body.outputs):
        return None
    if not all(_is(node, "LESS") or _is(node, "LOGICAL_AND") for node in condition.nodes):
        return None
    tests = [value.producer for value in condition.outputs]
    if len(tests) == 1 and tests[0] and _is(tests[0], "LOGICAL_AND"):
        tests = [value.producer if value else None for value in tests[0].inputs]
    counts = [_trips_while_less(loop, test) if test and _is(test, "LESS") else None for test in tests]
    return None if None in counts or not counts else min(count or 0 for count in counts)


def _trips_while_less(loop: Node, test: Node) -> int | None:
    counter, limit = (_progression(loop, value) for value in test.inputs)
    if counter is None or limit is None or limit[1] or counter[1] <= 0:
        return None
    return max(0, -((counter[0] - limit[0]) // counter[1]))


def _progression(loop: Node, value: Value | None) -> tuple[int, int] | None:
    """Return the first number that a value of the condition holds, and what each iteration adds."""
    condition, body = loop.subgraphs
    if value not in condition.inputs:
        return None if (fixed := _integer(value)) is None else (fixed, 0)
    slot = condition.inputs.index(value)
    before, after, step = body.inputs[slot], body.outputs[slot], None
    if after is before:
        step = 0
    elif (add := after.producer) and _is(add, "ADD") and before in add.inputs:
        is_plain = add.setting("fused_activation_function", "NONE") == "NONE"
        step = _integer(add.inputs[add.inputs[0] is before]) if is_plain else None
    start = _integer(loop.inputs[slot])
    return None if start is None or step is None else (start, step)


def _is(node: Node, op_type: str) -> bool:
    return (node.domain, node.op_type, len(node.inputs)) == (DOMAIN, op_type, 2)


def _integer(value: Value | None) -> int | None:
    # Narrower integers may be quantised.
    if not (value and value.initializer and value.initializer.dtype in ("int32", "int64")):
        return None
    found = constant_elements(value, defaults="never") or ()
    return found[0] if len(found) == 1 and isinstance(found[0], int) else None
