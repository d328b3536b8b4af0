"""Count the multiply-accumulates (MACs) of an Einsum and of an FFT, which several formats have."""

from __future__ import annotations

import math
from collections.abc import Callable


def einsum_macs(equation: str, dims_at: Callable[[int], list[int]]) -> int:
    """Count contractions of the operands in pairs, from the left. A single operand needs no products."""
    left, arrow, right = "".join(equation.split()).partition("->")
    terms = left.split(",")
    if len(terms) == 1:
        return 0
    sizes: dict[str, int] = {}
    operands = []
    for slot, term in enumerate(terms):
        dims = dims_at(slot)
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
    before, ellipsis, after = term.partition("...")
    hidden = rank - len(before) - len(after) if ellipsis else 0
    return [*before, *(f".{axis}" for axis in range(hidden, 0, -1)), *after]


def fft_macs(length: int, is_real: bool) -> int:
    """Count a radix-2 FFT: length / 2 complex products in each stage. Real data needs half of them."""
    return length * max(length - 1, 0).bit_length() * (1 if is_real else 2)
