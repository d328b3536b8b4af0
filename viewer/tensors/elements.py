"""The `Elements` interface, through which this package reads every tensor."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from itertools import pairwise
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
    if dtype == "bfloat16" or (dtype.startswith("float") and BITS[dtype] <= 8):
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
        ordered = places[order]
        found = np.empty(len(places), numpy_type(self.dtype))
        for first, last in equal_ranges(ordered // CHUNK):
            near = ordered[first:last]
            found[order[first:last]] = self.read(int(near[0]), int(near[-1]) + 1)[near - near[0]]
        return found

    def chunks(self) -> Iterator[tuple[int, Array]]:
        """Yield all the elements in chunks, each with its start index."""
        for start in range(0, self.count, CHUNK):
            yield start, self.read(start, min(start + CHUNK, self.count))


def equal_ranges(labels: Array) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each range of equal labels."""
    changes = (np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist()
    return pairwise([0, *changes, len(labels)] if len(labels) else [])


class HeldElements(Elements):
    """Elements that are already in memory: an attribute's list, or a flat array."""

    def __init__(self, dtype: str, shape: Sequence[int], flat: Sequence[Any] | Array) -> None:
        super().__init__(dtype, shape)
        self._flat = flat

    def read(self, start: int, stop: int) -> Array:
        return np.asarray(self._flat[start:stop], numpy_type(self.dtype))
