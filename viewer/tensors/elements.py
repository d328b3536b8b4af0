"""The `Elements` interface, through which this package reads every tensor, dense or sparse."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from viewer.errors import ViewerError
from viewer.ir.dtypes import BITS

T = TypeVar("T")
Array = NDArray[Any]
Work = Generator[float, None, T]
"""A long computation, split into short steps. It yields the fraction that is done, and returns the result."""

CHUNK = 1 << 16
"""How many elements are in memory at a time."""


def finish(work: Work[T]) -> T:
    """Run a `Work` to its end, and return its result."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: T = end.value
        return result


def numpy_type(dtype: str) -> np.dtype[Any]:
    """Return the NumPy type that elements are read as. A type that NumPy lacks is widened without loss."""
    if dtype == "string":
        return np.dtype(object)
    if dtype == "bfloat16" or ("float" in dtype and BITS[dtype] <= 8):
        return np.dtype(np.float32)
    return np.dtype(dtype[:-1] + "8" if BITS[dtype] < 8 else dtype)


def damaged(reason: str) -> ViewerError:
    return ViewerError("bad_tensor", f"This tensor cannot be read: {reason}. Export the model again.")


class Elements(ABC):
    """A tensor's elements in row-major order, as arrays of `numpy_type(dtype)`."""

    def __init__(self, dtype: str, shape: Sequence[int]) -> None:
        self.dtype = dtype
        self.shape = tuple(shape)
        self.count = math.prod(shape)

    @property
    def step(self) -> float:
        """Return the distance between levels if the elements are evenly spaced floats, or else 0."""
        return 0

    def prepare(self) -> Work[None]:
        """Index and validate the data.

        This must finish before any read, and costs nothing the second time.
        """
        yield from ()

    @abstractmethod
    def read(self, start: int, stop: int) -> Array:
        """Read the elements from `start` to `stop`. The range must not be empty."""

    def take(self, places: Array) -> Array:
        """Read the elements at these flat indices, given in any order. Nearby indices share one read."""
        order = np.argsort(places, kind="stable")
        found = np.empty(len(places), numpy_type(self.dtype))
        chunk_starts = np.flatnonzero(np.diff(places[order] // CHUNK)) + 1
        for positions in np.split(order, chunk_starts) if len(places) else ():
            near = places[positions]
            found[positions] = self.read(int(near[0]), int(near[-1]) + 1)[near - near[0]]
        return found

    def chunks(self) -> Iterator[tuple[int, Array]]:
        """Yield all the elements in chunks, each with its start index."""
        for start in range(0, self.count, CHUNK):
            yield start, self.read(start, min(start + CHUNK, self.count))


class HeldElements(Elements):
    """Elements that are already in memory: an attribute's list, or a flat array."""

    def __init__(self, dtype: str, shape: Sequence[int], flat: Sequence[Any] | Array) -> None:
        super().__init__(dtype, shape)
        self._flat = flat

    def read(self, start: int, stop: int) -> Array:
        return np.asarray(self._flat[start:stop], numpy_type(self.dtype))


class SparseElements(Elements):
    """A sparse tensor, read as if it were dense. The cost depends on the stored elements, not on the dims."""

    def __init__(self, shape: Sequence[int], values: Elements, indices: Elements) -> None:
        super().__init__(values.dtype, shape)
        self.values = values
        self._indices = indices
        if indices.shape not in ((values.count,), (values.count, len(shape))) and values.count:
            raise damaged("its indices do not match its values")
        if numpy_type(indices.dtype).kind not in "iu" or (values.count and not self.count):
            raise damaged("its indices do not fit its shape")
        self._sizes = (self.count,) if len(indices.shape) == 1 else self.shape
        self._bounds: list[tuple[int, int]] = []
        """The lowest and highest flat index in each chunk of the indices, which may be in any order."""

    def prepare(self) -> Work[None]:
        yield from self.values.prepare()
        yield from self._indices.prepare()
        while (start := len(self._bounds) * CHUNK) < self.values.count:
            places = self._places(start)
            self._bounds.append((int(places.min()), int(places.max())))
            yield start / self.values.count

    def stored(self) -> Iterator[tuple[Array, Array]]:
        """Yield the flat indices and the values of the stored elements, one chunk at a time."""
        for start, values in self.values.chunks():
            yield self._places(start), values

    def read(self, start: int, stop: int) -> Array:
        return self.take(np.arange(start, stop))

    def take(self, places: Array) -> Array:
        found = np.full(len(places), "" if self.dtype == "string" else 0, numpy_type(self.dtype))
        order = np.argsort(places, kind="stable")
        ordered = places[order]
        for number, (least, greatest) in enumerate(self._bounds):
            near = slice(np.searchsorted(ordered, least), np.searchsorted(ordered, greatest, "right"))
            if near.start < near.stop:
                held = self._places(number * CHUNK)
                sorter = np.argsort(held, kind="stable")
                at = sorter[np.searchsorted(held, ordered[near], sorter=sorter)]
                hits = held[at] == ordered[near]
                found[order[near][hits]] = self.values.take(at[hits] + number * CHUNK)
        return found

    def _places(self, start: int) -> Array:
        stop, rank = min(start + CHUNK, self.values.count), len(self._sizes)
        places = np.zeros(stop - start, np.int64)
        if rank:
            indices = self._indices.read(start * rank, stop * rank).astype(np.int64).reshape(-1, rank)
            if (indices < 0).any() or (indices >= self._sizes).any():
                raise damaged("an index lies outside its shape")
            for axis, size in enumerate(self._sizes):
                places = places * size + indices[:, axis]
        if not np.diff(np.sort(places)).all():
            raise damaged("it gives one element twice")
        return places
