"""The contents of small tensors: numbers, formulas, and None for what is not known.

The first picture needs them, so they avoid NumPy, which is slow to import.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from viewer.shapes.facts import MOST_ELEMENTS, Fact
from viewer.shapes.formula import Formula, Size, lowest

FLOATS = {"float32": struct.Struct("<f"), "float64": struct.Struct("<d"), "float16": struct.Struct("<e")}
_INTEGERS = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
}
_HOLD_ANY_SIZE = ("int64", "int32", "float32", "float64")


@dataclass(frozen=True, slots=True)
class Quotient:
    """A formula divided by a number in floating point. A later Floor, Ceil or Cast makes it a size again."""

    above: Size
    below: int


def small(shape: Sequence[Size | None] | None) -> tuple[int, ...] | None:
    """Return the shape if all dims are numbers and the tensor is small enough to track its elements."""
    dims = tuple(dim for dim in shape or () if isinstance(dim, int) and 0 <= dim <= MOST_ELEMENTS)
    return (
        dims if shape is not None and len(dims) == len(shape) and math.prod(dims) <= MOST_ELEMENTS else None
    )


class Array(NamedTuple):
    """A small tensor. Its methods do what NumPy's functions of the same names do."""

    shape: tuple[int, ...]
    flat: tuple[Any, ...]

    def take(self, indices: Iterable[int], axis: int) -> Array:
        offsets = self._offsets()
        offsets[axis] = [offsets[axis][index] for index in indices]
        return self._at(offsets)

    def transpose(self, order: Iterable[int]) -> Array:
        offsets = self._offsets()
        return self._at([offsets[axis] for axis in order])

    def tile(self, repeats: Iterable[int]) -> Array:
        return self._at([each * count for each, count in zip(self._offsets(), repeats, strict=True)])

    def broadcast_to(self, shape: tuple[int, ...]) -> Array:
        if shape == self.shape:
            return self
        own = (1,) * (len(shape) - len(self.shape)) + self.shape
        if any(dim not in (1, size) for dim, size in zip(own, shape, strict=True)):
            raise ValueError
        return Array(own, self.flat).tile(
            size if dim == 1 else 1 for dim, size in zip(own, shape, strict=True)
        )

    def nonzero(self) -> list[list[int]]:
        places = [place for place, element in enumerate(self.flat) if element]
        return [[place // stride % dim for place in places] for dim, stride in self._axes()]

    def _axes(self) -> list[tuple[int, int]]:
        """Return the size and the stride of each axis."""
        return [(dim, math.prod(self.shape[axis + 1 :])) for axis, dim in enumerate(self.shape)]

    def _offsets(self) -> list[list[int]]:
        """For each axis, list how far each of its indices moves in `flat`."""
        return [[index * stride for index in range(dim)] for dim, stride in self._axes()]

    def _at(self, offsets: list[list[int]]) -> Array:
        places = [0] if all(offsets) else []
        for along in offsets:
            places = [place + offset for place in places for offset in along]
        return Array(tuple(map(len, offsets)), tuple([self.flat[place] for place in places]))


def concatenated(parts: Sequence[Array], axis: int) -> tuple[Any, ...]:
    """Return the flat elements of arrays that are joined along an axis."""
    widths = [math.prod(part.shape[axis:]) for part in parts]
    return tuple(
        element
        for row in range(math.prod(parts[0].shape[:axis]))
        for part, width in zip(parts, widths, strict=True)
        for element in part.flat[row * width : (row + 1) * width]
    )


def array(fact: Fact) -> Array | None:
    """Return a small tensor's elements, or None if the tensor is not small."""
    if (shape := small(fact.shape)) is None:
        return None
    count = math.prod(shape)
    if fact.elements is not None and len(fact.elements) != count:
        raise ValueError
    return Array(shape, fact.elements or (None,) * count)


def known_array(fact: Fact) -> Array | None:
    return None if fact.elements is None else array(fact)


def converted(element: Any, dtype: str | None) -> Any:
    """Cast an element to a dtype. Return None if it would overflow or is not known."""
    if element is None:
        return None
    if isinstance(element, Quotient):
        if dtype in ("float32", "float64"):
            return element
        element = (
            element.above // element.below if lowest(element.above) >= 0 and dtype != "float16" else None
        )
        return None if dtype == "bool" else converted(element, dtype)
    if isinstance(element, Formula):
        return element if dtype in _HOLD_ANY_SIZE else True if dtype == "bool" and element.low > 0 else None
    if dtype == "bool":
        return bool(element)
    if dtype in FLOATS:
        layout, number = FLOATS[dtype], float(element)
        try:
            return layout.unpack(layout.pack(number))[0]
        except OverflowError:
            return math.copysign(math.inf, number)
    limits = _INTEGERS.get(dtype or "")
    return int(element) if limits is not None and limits[0] <= element <= limits[1] else None
