"""Unpacks the weight of a MatMulNBits into its matrix of N rows and K columns."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from viewer.formats.document import Document
from viewer.ir import Node, Value
from viewer.ir.constants import constant_data
from viewer.tensors.elements import Array, Elements, HeldElements, SparseElements, Work
from viewer.tensors.stored import stored_elements

_WEIGHT, _SCALES, _ZERO_POINTS, _GROUP_INDICES = 1, 2, 3, 4


class NBits(NamedTuple):
    codes: Elements
    scale: Elements
    zero: Elements
    block: int
    scale_name: str


class _Unpacked(Elements):
    """Rows of numbers that share bytes, lowest bits first. A row may end in padding."""

    def __init__(self, packed: Elements, shape: tuple[int, int], bits: int) -> None:
        super().__init__(f"uint{bits}", shape)
        self._packed, self._bits = packed, bits

    def prepare(self) -> Work[None]:
        return self._packed.prepare()

    def read(self, start: int, stop: int) -> Array:
        return self.take(np.arange(start, stop))

    def take(self, places: Array) -> Array:
        row, column = np.divmod(places, self.shape[1])
        byte, shift = np.divmod(column * self._bits, 8)
        held = self._packed.take(row * (self._packed.count // self.shape[0]) + byte)
        codes: Array = ((held >> shift) & ((1 << self._bits) - 1)).astype(np.uint8)
        return codes


def n_bits(document: Document, value: Value, packed: Elements) -> NBits | None:
    """Returns None unless every consumer is a MatMulNBits that unpacks the weight in the same way."""
    ways = {_way(node) if slot == _WEIGHT else None for node, slot in value.uses}
    if len(ways) != 1 or (way := ways.pop()) is None or packed.dtype != "uint8":
        return None
    rows, length, bits, block, scales, zero_points = way
    blocks = -(-length // block)
    scale, zero = (_stored(document, each) for each in (scales, zero_points))
    fits = packed.count * 8 == rows * blocks * block * bits
    if not (fits and scale and "float" in scale.dtype and scale.count == rows * blocks):
        return None
    scale.shape = rows, blocks  # Older files store one flat list.
    if zero_points is None:
        zero = HeldElements("uint8", (), np.array([1 << (bits - 1)], np.uint8))
    elif zero and zero.dtype == "uint8" and zero.count == rows * math.ceil(blocks * bits / 8):
        zero = _Unpacked(zero, (rows, blocks), bits)
    elif zero and zero.dtype == scale.dtype and zero.count == scale.count:
        zero.shape = rows, blocks
    else:
        return None
    return NBits(_Unpacked(packed, (rows, length), bits), scale, zero, block, scales.name)


def _way(node: Node) -> tuple[int, int, int, int, Value, Value | None] | None:
    if (node.domain, node.op_type) != ("com.microsoft", "MatMulNBits") or node.input(_GROUP_INDICES):
        return None
    numbers = node.setting("N"), node.setting("K"), node.setting("bits", 4), node.setting("block_size")
    is_valid = all(isinstance(each, int) and each > 0 for each in numbers) and numbers[2] in (2, 4, 8)
    scales = node.input(_SCALES)
    is_plain = scales is not None and not node.setting("weight_prepacked", 0)
    return (*numbers, scales, node.input(_ZERO_POINTS)) if is_valid and scales and is_plain else None


def _stored(document: Document, value: Value | None) -> Elements | None:
    held = value and constant_data(value, defaults="never")
    elements = stored_elements(document, held) if held else None
    return None if isinstance(elements, SparseElements) else elements
