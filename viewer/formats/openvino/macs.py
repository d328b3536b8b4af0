"""Count the multiply-accumulates (MACs) of OpenVINO's operators, as docs/counting.md defines them."""

from __future__ import annotations

import math

from viewer.ir import Node, Value
from viewer.ir.dialect import Dims
from viewer.ir.products import einsum_macs, fft_macs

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
        is_transposed = len(left) > 1 and node.setting("transpose_a") == 1
        return math.prod(dims(node.outputs[0])) * left[-2 if is_transposed else -1]
    if kind in _RECURRENT:
        weights = (dims(node.input(_RECURRENT[kind] + later)) for later in (0, 1))
        return math.prod(dims(first)[:-1]) * sum(map(math.prod, weights))
    if kind == "ScaledDotProductAttention":
        *queries, value_size = dims(node.outputs[0])
        *_, keys, key_size = dims(node.input(1))
        return math.prod(queries) * keys * (key_size + value_size)
    if kind == "Einsum":
        return einsum_macs(node.setting("equation"), lambda slot: dims(node.input(slot)))
    if kind == "STFT":
        length = only_element(node.input(2))
        if not isinstance(length, int):
            return None
        return math.prod(dims(node.outputs[0])[:-1]) // (length // 2 + 1) * fft_macs(length, True)
    return _dft(node, dims) if kind in ("DFT", "IDFT", "RDFT", "IRDFT") else 0


def _dft(node: Node, dims: Dims) -> int | None:
    """Count a transform along one axis. A complex signal has a last axis for its two parts."""
    axis = only_element(node.input(1))
    length = only_element(node.input(2)) if node.input(2) else -1
    if not isinstance(axis, int) or not isinstance(length, int):
        return None
    signal = dims(node.input(0) if node.op_type == "RDFT" else node.outputs[0])
    is_real = "R" in node.op_type
    others = list(signal if is_real else signal[:-1])
    size = others.pop(axis)
    return math.prod(others) * fft_macs(size if length < 0 else length, is_real)


def only_element(value: Value | None) -> object:
    """Return the element of a constant that has exactly one, or else None."""
    tensor = value.initializer if value else None
    return next(iter(tensor.elements() or ()), None) if tensor and tensor.count == 1 else None
