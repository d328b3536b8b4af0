"""A NumPy-style slice of a tensor, laid out in rows and columns."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from viewer.errors import ViewerError
from viewer.tensors.elements import CHUNK, Array, Elements, SparseElements

_NUMBER = r"\s*([-+]?\d{1,19})?\s*"
_PART = re.compile(f"{_NUMBER}(?:(:){_NUMBER}(?::{_NUMBER})?)?")
_VECTOR_COLUMNS = 10
_MOST_READS = 256


class TensorSlice:
    """A slice of a tensor.

    A position is a flat index into the slice, and a place is a flat index into the whole tensor. Both are in
    row-major order.
    """

    def __init__(self, shape: Sequence[int], text: str = "") -> None:
        self._sizes = tuple(shape)
        self._picks, self._kept = _parse(text, shape)
        self.shape = tuple(len(self._picks[axis]) for axis in self._kept)
        self.keeps_last_axis = len(shape) - 1 in self._kept
        self.count = math.prod(self.shape)
        self.is_whole = all(pick == range(size) for pick, size in zip(self._picks, shape, strict=True))
        self.is_wrapped = len(self.shape) == 1
        """A one-dimensional slice is wrapped over several rows."""
        self._split = _squarest_split(self.shape)
        self.columns = math.prod(self.shape[self._split :])
        if self.is_wrapped:
            self.columns = min(self.count, _VECTOR_COLUMNS)
        self.rows = -(-self.count // self.columns) if self.count else 0

    @property
    def label(self) -> str:
        """Write the slice for a file name: `[3, 0:8:2, :]` gives `3_0to8by2_all`."""

        def text(axis: int, pick: range) -> str:
            if axis not in self._kept:
                return str(pick.start)
            if pick == range(self._sizes[axis]):
                return "all"
            return f"{pick.start}to{pick.stop}" + (f"by{pick.step}" if pick.step != 1 else "")

        return "_".join(text(axis, pick) for axis, pick in enumerate(self._picks))

    def places(self, positions: Array) -> Array:
        places, stride = np.zeros_like(positions), 1
        for pick, size in zip(reversed(self._picks), reversed(self._sizes), strict=True):
            positions, along = np.divmod(positions, len(pick))
            places += (pick.start + along * pick.step) * stride
            stride *= size
        return places

    def read(self, elements: Elements, start: int, stop: int) -> Array:
        if self.is_whole:
            return elements.read(start, stop)
        return elements.take(self.places(np.arange(start, stop)))

    def step(self, elements: Elements) -> int:
        """Return how many elements to read at a time. It is fewer when they are far apart in the file."""
        if isinstance(elements, SparseElements) or not self.count:
            return CHUNK
        return max(_MOST_READS, min(CHUNK, _MOST_READS * CHUNK * self.count // elements.count))

    def walk(self, elements: Elements) -> Iterator[tuple[float, Array, Array]]:
        """Yield chunks as (fraction done, positions, elements).

        A sparse tensor's implicit zeros are skipped.
        """
        if not self.count:
            return
        if isinstance(elements, SparseElements):
            for number, (places, values) in enumerate(elements.stored()):
                positions, inside = self._positions(places)
                yield number * CHUNK / elements.values.count, positions[inside], values[inside]
            return
        step = self.step(elements)
        for start in range(0, self.count, step):
            stop = min(start + step, self.count)
            yield start / self.count, np.arange(start, stop), self.read(elements, start, stop)

    def row_label(self, row: int) -> str:
        if self.is_wrapped:
            return self._label(row * self.columns, self._kept)
        return self._label(row, self._kept[: self._split])

    def column_label(self, column: int) -> str:
        if self.is_wrapped:
            return f"{column * self._picks[self._kept[0]].step:+}"
        return self._label(column, self._kept[self._split :])

    def _label(self, number: int, axes: Sequence[int]) -> str:
        indices = []
        for axis in reversed(axes):
            number, along = divmod(number, len(self._picks[axis]))
            indices.append(str(self._picks[axis][along]))
        return ", ".join(reversed(indices))

    def _positions(self, places: Array) -> tuple[Array, Array]:
        positions, inside, stride = np.zeros_like(places), np.ones(len(places), bool), 1
        for pick, size in zip(reversed(self._picks), reversed(self._sizes), strict=True):
            places, index = np.divmod(places, size)
            along, between = np.divmod(index - pick.start, pick.step)
            inside &= (between == 0) & (along >= 0) & (along < len(pick))
            positions += along * stride
            stride *= len(pick)
        return positions, inside


def _squarest_split(shape: Sequence[int]) -> int:
    """Return how many leading axes should form the rows, so that the grid is closest to a square."""
    sizes = [math.log(size or 1) for size in shape]
    splits = range(len(shape) - 1, 0, -1)
    return min(splits, key=lambda at: round(abs(sum(sizes[:at]) - sum(sizes[at:])), 9), default=0)


def _parse(text: str, shape: Sequence[int]) -> tuple[list[range], list[int]]:
    """Parse a slice into the indices that it selects on each axis, and the axes that it keeps."""
    inner = text.strip().removeprefix("[").removesuffix("]").strip().removesuffix(",")
    parts = [part.strip() for part in inner.split(",")] if inner else []
    at = parts.index("...") if "..." in parts else len(parts)
    given = len(parts) - (at < len(parts))
    if given > len(shape):
        raise _bad(f"The slice names {given} axes, and the tensor has {len(shape)}.")
    parts[at : at + 1] = [":"] * (len(shape) - given)
    picks, kept = [], []
    for axis, (part, size) in enumerate(zip(parts, shape, strict=True)):
        match = _PART.fullmatch(part) if 0 < len(part) < 80 else None
        if match is None:
            raise _bad(f"{part[:40]!r} is not an index or a range. Write a slice like 0, 2:10, ::2.")
        start, stop, step = (None if match[group] is None else int(match[group]) for group in (1, 3, 4))
        if step == 0:
            raise _bad("A step cannot be 0.")
        if match[2] or start is None:
            pick = range(size)[start:stop:step]
            picks.append(pick if len(pick) > 1 else range(pick.start, pick.start + len(pick)))
            kept.append(axis)
        elif -size <= start < size:
            picks.append(range(start % size, start % size + 1))
        else:
            raise _bad(f"Index {start} is outside axis {axis}, which has size {size}.")
    return picks, kept


def _bad(message: str) -> ViewerError:
    return ViewerError("bad_slice", message)
