"""Expand a sparse tensor, whose dimensions and blocks are each dense or compressed like the rows of CSR."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import tflite
from numpy.typing import NDArray

from viewer.formats.flatbuffer import DamagedError, Guard
from viewer.formats.tflite.tables import Table, array_of, as_table, enum_names


class _Level(NamedTuple):
    size: int
    segments: NDArray[Any] | None
    """None if the level is dense."""
    indices: NDArray[Any]


class Sparsity:
    def __init__(self, guard: Guard, stored: Table) -> None:
        self._order = list(guard.numbers(stored, "TraversalOrder"))
        self._blocked = list(guard.numbers(stored, "BlockMap"))
        self._levels = [_level(guard, each) for each in guard.items(stored, "DimMetadata")]

    def describe(self) -> str:
        levels = (f"dense {each.size}" if each.segments is None else "CSR" for each in self._levels)
        blocks = f", blocks along {self._blocked}" if self._blocked else ""
        return f"{', '.join(levels)} in the order {self._order}{blocks}"

    def expand(self, data: bytes, shape: tuple[int, ...], width: int) -> bytes:
        """Return the bytes of the dense tensor. Raise ValueError or IndexError if the indices do not fit."""
        values = np.frombuffer(data, np.uint8).reshape(-1, width)
        by_axis = dict(zip(self._order, self._places(math.prod(shape)), strict=True))
        sizes = dict(zip(self._order, (level.size for level in self._levels), strict=True))
        places = [by_axis[axis] for axis in range(len(shape))]
        for inner, axis in enumerate(self._blocked, len(shape)):
            places[axis] = places[axis] * sizes[inner] + by_axis[inner]
        if len(places[0]) != len(values):
            raise ValueError
        dense = np.zeros((math.prod(shape), width), np.uint8)
        dense[np.ravel_multi_index(places, shape)] = values
        return dense.tobytes()

    def _places(self, most: int) -> list[NDArray[Any]]:
        """Return, for each level, the index of every stored element."""
        places: list[NDArray[Any]] = []
        count = 1
        for size, segments, indices in self._levels:
            children: NDArray[Any] = (
                np.full(count, size) if segments is None else np.diff(segments.astype(np.int64))
            )
            if len(children) != count or children.sum() > most:
                raise ValueError
            own = np.arange(children.sum()) % max(size, 1) if segments is None else indices.astype(np.int64)
            places = [*(np.repeat(each, children) for each in places), own]
            count = int(children.sum())
        return places


def _level(guard: Guard, stored: Table) -> _Level:
    if stored.Format() == tflite.DimensionType.DENSE:
        return _Level(stored.DenseSize(), None, np.empty(0))
    names = enum_names(tflite.SparseIndexVector)
    kinds = stored.ArraySegmentsType(), stored.ArrayIndicesType()
    if not (
        all(kind and kind in names for kind in kinds) and stored.ArraySegments() and stored.ArrayIndices()
    ):
        raise DamagedError("a sparse tensor has no indices")
    segments, indices = (
        array_of(guard, as_table(getattr(tflite, names[kind]), vector), "Values", "u")
        for kind, vector in (
            (stored.ArraySegmentsType(), stored.ArraySegments()),
            (stored.ArrayIndicesType(), stored.ArrayIndices()),
        )
    )
    return _Level(0, segments, indices)
