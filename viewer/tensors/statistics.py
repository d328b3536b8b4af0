"""Compute statistics and a histogram in two passes: first the range, then everything that depends on it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viewer.tensors.elements import Array, Elements, Work, numpy_type
from viewer.tensors.slices import TensorSlice

_BINS = 64


@dataclass
class Statistics:
    """A tensor's statistics. The range, mean, deviation and histogram cover only the finite elements."""

    count: int
    zeros: int = 0
    nans: int = 0
    infinities: int = 0
    least: Any = None
    greatest: Any = None
    mean: float | None = None
    deviation: float | None = None
    bins: list[int] = field(default_factory=list)
    edges: list[int] | list[float] = field(default_factory=list)
    """The bin edges.

    Each bin includes its lower edge, and the last bin of floats includes its upper edge too.
    """


def measured(values: Array) -> Array:
    """Convert elements to real numbers: a string to its length, and a complex number to its magnitude."""
    if values.dtype.hasobject:
        return np.fromiter(map(len, values), np.int64, len(values))
    if values.dtype.kind == "c":
        return np.where(np.isnan(values), np.nan, np.abs(values.astype(np.complex128)))
    return values.astype(np.uint8) if values.dtype.kind == "b" else values


def counts_and_range(elements: Elements, selection: TensorSlice) -> Work[Statistics]:
    """Compute only the counts and the range, in one pass."""
    found, seen = Statistics(selection.count), 0
    for done, _, values in selection.walk(elements):
        numbers = measured(values)
        finite = _finite(numbers)
        seen += len(numbers)
        found.zeros += int(np.count_nonzero(finite == 0))
        if len(finite) < len(numbers):
            nans = int(np.count_nonzero(np.isnan(numbers)))
            found.nans += nans
            found.infinities += len(numbers) - len(finite) - nans
        _widen(found, finite)
        yield done
    if seen < selection.count:
        found.zeros += selection.count - seen
        _widen(found, _zero(elements))
    return found


def statistics(elements: Elements, selection: TensorSlice) -> Work[Statistics]:
    first = counts_and_range(elements, selection)
    try:
        while True:
            yield next(first) / 3
    except StopIteration as end:
        found: Statistics = end.value
    if found.least is None:
        return found
    totals, seen = _Accumulator(found.least, found.greatest, elements.step), 0
    for done, _, values in selection.walk(elements):
        seen += len(values)
        totals.add(_finite(measured(values)))
        yield (1 + 2 * done) / 3
    totals.add(_zero(elements), selection.count - seen)
    found.mean, found.deviation = totals.mean, totals.deviation
    found.bins, found.edges = totals.bins.tolist(), totals.edges
    return found


def _zero(elements: Elements) -> Array:
    return measured(np.full(1, "" if elements.dtype == "string" else 0, numpy_type(elements.dtype)))


def _finite(numbers: Array) -> Array:
    if numbers.dtype.kind != "f" or (is_finite := np.isfinite(numbers)).all():
        return numbers
    kept: Array = numbers[is_finite]
    return kept


def _widen(found: Statistics, finite: Array) -> None:
    if len(finite):
        least, greatest = finite.min(), finite.max()
        found.least = least if found.least is None else min(found.least, least)
        found.greatest = greatest if found.greatest is None else max(found.greatest, greatest)


def _cuts(low: float, high: float, step: float) -> Array:
    """Choose bin edges.

    For quantised values, every bin covers the same number of levels, because a bin with one level fewer would
    look like a dip.
    """
    if low == high or not 0 < step < math.inf:
        return np.linspace(low, high, _BINS + 1 if low < high else 2)
    levels = round((high - low) / step) + 1
    width = -(-levels // _BINS)
    return low + (np.arange(0, levels + width, width) - 0.5) * step


class _Accumulator:
    """Accumulates the mean, standard deviation and histogram, chunk by chunk.

    Floats are scaled by a power of two, so that no square overflows. For the deviation, integers are measured
    from the minimum, so that large ones keep their differences.
    """

    def __init__(self, least: Any, greatest: Any, step: float) -> None:
        self._is_whole = isinstance(least, np.integer)
        self._count, self._sum, self._centre, self._squares, self._power = 0, 0.0, 0.0, 0.0, 0
        self.edges: list[int] | list[float]
        if self._is_whole:
            self._least, span = np.array(least).astype(np.uint64), int(greatest) - int(least) + 1
            self._width = -(-span // _BINS)
            self.edges = list(range(int(least), int(greatest) + self._width + 1, self._width))
        else:
            self._power = math.frexp(max(abs(float(least)), abs(float(greatest))))[1]
            ends = np.ldexp([float(least), float(greatest)], -self._power)
            self._cuts = _cuts(ends[0], ends[1], float(np.ldexp(step, -self._power)))
            self.edges = np.ldexp(self._cuts, self._power).tolist()
        self.bins = np.zeros(len(self.edges) - 1, np.int64)

    def add(self, finite: Array, times: int = 1) -> None:
        if not (count := len(finite) * times):
            return
        if self._is_whole:
            offsets = finite.astype(np.uint64) - self._least
            counts = np.bincount(
                (offsets // np.uint64(self._width)).astype(np.intp), minlength=len(self.bins)
            )
            numbers = offsets.astype(np.float64)
            self._sum += float(finite.sum(dtype=np.float64)) * times
        else:
            numbers = np.ldexp(finite.astype(np.float64), -self._power)
            counts = self._binned(numbers)
            self._sum += float(numbers.sum()) * times
        self.bins += counts * times
        centre, total = float(numbers.mean()), self._count + count
        delta = centre - self._centre
        self._squares += float(numbers.var()) * count + delta * delta * self._count * count / total
        self._centre += delta * count / total
        self._count = total

    def _binned(self, numbers: Array) -> Array:
        """Count the numbers in each bin.

        This is faster than np.histogram, and accepts a range that is too narrow for distinct edges.
        """
        cuts, count = self._cuts, len(self.bins)
        guess = (numbers - cuts[0]) * (count / ((cuts[-1] - cuts[0]) or 1))
        bins = np.minimum(guess.astype(np.intp), count - 1)
        # Rounding can put a number on the wrong side of an edge.
        bins -= numbers < cuts.take(bins)
        bins += numbers >= np.append(cuts[1:-1], np.inf).take(bins)
        return np.bincount(bins, minlength=count)

    @property
    def mean(self) -> float:
        return math.ldexp(self._sum / self._count, self._power)

    @property
    def deviation(self) -> float:
        return math.ldexp(math.sqrt(self._squares / self._count), self._power)
