"""Count the multiply-accumulates (MACs) of OpenVINO's operators, as docs/counting.md defines them."""

from __future__ import annotations

import math

from viewer.ir import Node
from viewer.ir.dialect import Dims

_FILTERS = {
    "Convolution": (1, 1),
    "BinaryConvolution": (1, 1),
    "GroupConvolution": (1, 2),
    "DeformableConvolution": (2, 1),
}
"""The slot of the weights, and how many of their axes count the output channels."""
_TRANSPOSED = {"ConvolutionBackpropData": 1, "GroupConvolutionBackpropData": 2}
"""How many axes of the weights count the input channels."""
_RECURRENT = {
    "LSTMSequence": 4,
    "GRUSequence": 3,
    "RNNSequence": 3,
    "LSTMCell": 3,
    "GRUCell": 2,
    "RNNCell": 2,
}
"""The slot of W, which R follows."""
_WITHOUT_RULE = frozenset({"Einsum", "DFT", "IDFT", "RDFT", "IRDFT", "STFT"})


def known_macs(node: Node, dims: Dims) -> int | None:
    """Count the MACs of an operator that is in `OPERATORS`."""
    kind, first = node.op_type, node.input(0)
    if kind in _FILTERS:
        slot, axes = _FILTERS[kind]
        return math.prod(dims(node.outputs[0])) * math.prod(dims(node.input(slot))[axes:])
    if kind in _TRANSPOSED:
        return math.prod(dims(first)) * math.prod(dims(node.input(1))[_TRANSPOSED[kind] :])
    if kind == "MatMul":
        left = dims(first)
        is_transposed = len(left) > 1 and node.setting("transpose_a") in ("true", "True", 1)
        return math.prod(dims(node.outputs[0])) * left[-2 if is_transposed else -1]
    if kind in _RECURRENT:
        weights = (dims(node.input(_RECURRENT[kind] + later)) for later in (0, 1))
        return math.prod(dims(first)[:-1]) * sum(map(math.prod, weights))
    if kind == "ScaledDotProductAttention":
        *queries, value_size = dims(node.outputs[0])
        *_, keys, key_size = dims(node.input(1))
        return math.prod(queries) * keys * (key_size + value_size)
    return None if kind in _WITHOUT_RULE else 0
