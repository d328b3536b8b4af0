"""Statistics and a histogram, in two passes: the range, then everything that depends on it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viewer.tensors.elements import Array, Elements, Work, numpy_type
from viewer.tensors.plane import Plane

_BINS = 64


@dataclass
class Statistics:
    """The range, mean, deviation and histogram are those of the finite elements."""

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
    """One more than the bins. Each bin takes its lower edge; the last bin of floats takes both."""


def measured(values: Array) -> Array:
    """Real numbers for any elements: a string's length, a complex number's magnitude."""
    if values.dtype.hasobject:
        return np.fromiter(map(len, values), np.int64, len(values))
    if values.dtype.kind == "c":
        return np.where(np.isnan(values), np.nan, np.abs(values.astype(np.complex128)))
    return values.astype(np.uint8) if values.dtype.kind == "b" else values


def survey(elements: Elements, plane: Plane) -> Work[Statistics]:
    """The counts and the range alone, in one pass."""
    found, seen = Statistics(plane.count), 0
    for done, _, values in plane.walk(elements):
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
    if seen < plane.count:
        found.zeros += plane.count - seen
        _widen(found, _zero(elements))
    return found


def statistics(elements: Elements, plane: Plane) -> Work[Statistics]:
    first = survey(elements, plane)
    try:
        while True:
            yield next(first) / 3
    except StopIteration as end:
        found: Statistics = end.value
    if found.least is None:
        return found
    spread, seen = _Spread(found.least, found.greatest, elements.step), 0
    for done, _, values in plane.walk(elements):
        seen += len(values)
        spread.add(_finite(measured(values)))
        yield (1 + 2 * done) / 3
    spread.add(_zero(elements), plane.count - seen)
    found.mean, found.deviation = spread.mean, spread.deviation
    found.bins, found.edges = spread.bins.tolist(), spread.edges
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
    """Between levels, with as many in each bin: a bin with one fewer would look like a dip."""
    if low == high or not 0 < step < math.inf:
        return np.linspace(low, high, _BINS + 1 if low < high else 2)
    levels = round((high - low) / step) + 1
    width = -(-levels // _BINS)
    return low + (np.arange(0, levels + width, width) - 0.5) * step


class _Spread:
    """Floats are scaled by a power of two, so that no square overflows. Integers are measured from
    the least for the deviation, so that large ones keep their differences."""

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
        gap = centre - self._centre
        self._squares += float(numbers.var()) * count + gap * gap * self._count * count / total
        self._centre += gap * count / total
        self._count = total

    def _binned(self, numbers: Array) -> Array:
        """Quicker than np.histogram, and it takes a range too narrow for distinct edges."""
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
