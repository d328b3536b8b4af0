"""Count the multiply-accumulates of convolutions, matrix products and recurrent layers."""

from __future__ import annotations

import math

from viewer.cost.operands import Operands

_ELLIPSIS = "..."


def conv(node: Operands, weight: int = 1) -> int:
    """Count one filter for each output element. The weight's channel axis is already per group."""
    return math.prod(node.result()) * math.prod(node.dims(weight)[1:])


def conv_transpose(node: Operands) -> int:
    """Count, for each input element, all the filters of its group."""
    return node.size(0) * math.prod(node.dims(1)[1:])


def causal_conv(node: Operands) -> int:
    """Count a depthwise convolution whose output is as long as its input."""
    return node.size(0) * math.prod(node.dims(1)[1:])


def matmul(node: Operands) -> int:
    return math.prod(node.result()) * node.dims(0)[-1]


def fused_matmul(node: Operands) -> int:
    dims = node.dims(0)
    if len(dims) > 2 and node.attribute("transBatchA"):
        dims = [*dims[1:-1], dims[0], dims[-1]]
    return math.prod(node.result()) * dims[-2 if node.attribute("transA") and len(dims) > 1 else -1]


def gemm(node: Operands) -> int:
    """Count M x K x N. The first input has M x K elements, whether it is transposed or not."""
    return node.size(0) * node.result()[-1]


def packed_matmul(node: Operands) -> int:
    """Count a product whose packed weight unpacks to K x N."""
    return math.prod(node.dims(0)[:-1]) * node.count("K") * node.count("N")


def recurrent(node: Operands) -> int:
    """Count all of W and R (every gate and direction) for each time step and each row of the batch."""
    return math.prod(node.dims(0)[:2]) * (node.size(1) + node.size(2))


def linear_model(node: Operands) -> int:
    return math.prod(node.dims(0)[:-1]) * len(node.attribute("coefficients"))


def einsum(node: Operands) -> int:
    """Count contractions of the operands in pairs, from the left. A single operand needs no products."""
    left, arrow, right = "".join(node.attribute("equation").split()).partition("->")
    terms = left.split(",")
    if len(terms) == 1:
        return 0
    sizes: dict[str, int] = {}
    operands = []
    for slot, term in enumerate(terms):
        dims = node.dims(slot)
        labels = _labels(term, len(dims))
        for label, size in zip(labels, dims, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
        operands.append(set(labels))
    kept = {
        label for label in sizes if len(label) > 1 or (label in right if arrow else left.count(label) == 1)
    }
    total, held = 0, operands[0]
    for place, operand in enumerate(operands[1:], 2):
        later = kept.union(*operands[place:])
        # An axis that only one of the two has, and nothing needs later, is summed away first.
        total += math.prod(sizes[label] for label in (held & operand) | ((held | operand) & later))
        held = (held | operand) & later
    return total


def _labels(term: str, rank: int) -> list[str]:
    """Label each axis of an Einsum term.

    Axes in an ellipsis are numbered from the right, as in broadcasting.
    """
    before, ellipsis, after = term.partition(_ELLIPSIS)
    hidden = rank - len(before) - len(after) if ellipsis else 0
    return [*before, *(f".{axis}" for axis in range(hidden, 0, -1)), *after]
