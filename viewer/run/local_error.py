"""Measures the error of a tensor's worst element or channel, which the norm of the whole can hide."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from viewer.run.measure import chunks
from viewer.tensors.elements import Array

MASKED = -1e4
"""Exporters fill masked positions with this number or a lower one."""
_ONE_ELEMENT, _ONE_CHANNEL = 30, 5
"""The error of one element or one channel may be this many times the tolerance."""
_SMALLEST_SCALE = 1e-2
_WIDEST_RANGE = 1e3
_LEAST_CHANNEL = 8
_SAMPLE = 10_000


def local_error(old: Array, new: Array) -> float:
    """Returns the lowest tolerance that every element and channel meets. The tensors have the same shape.

    A number near zero may be the difference of two typical numbers, so it may have their error. But that rule
    would hide wrong scores next to a detector's much larger box coordinates. So it does not apply to a
    channel whose numbers are all small, or to an element whose error is much larger than that of the large
    elements.
    """
    with np.errstate(all="ignore"):
        typical, noise = _typical(old, new)
        if not typical:
            return 0.0
        floor = max(min(typical, 1), typical / _WIDEST_RANGE)
        worst = 0.0
        for sizes, errors in _sizes_and_errors(old, new):
            scales = np.where(errors > _ONE_ELEMENT * noise, floor, typical)
            worst = max(worst, float((errors / (sizes + scales)).max()) / _ONE_ELEMENT)
        if floor < typical:
            for axis, length in enumerate(old.shape):
                if 1 < length <= old.size // _LEAST_CHANNEL:
                    worst = max(worst, _worst_channel(old, new, axis, floor) / _ONE_CHANNEL)
    return worst


def _sizes_and_errors(old: Array, new: Array) -> Iterator[tuple[Array, Array]]:
    """Yields the magnitudes and the absolute errors, chunk by chunk.

    Both are 0 where there is no finite number to compare, and at a mask that both tensors share.
    """
    wide = np.complex128 if "c" in (old.dtype.kind, new.dtype.kind) else np.float64
    for before, after in zip(chunks(old), chunks(new), strict=True):
        a, b = before.astype(wide), after.astype(wide)
        counted = np.isfinite(a - b) & ~((a == b) & (a.real <= MASKED))
        yield np.where(counted, np.abs(a), 0), np.where(counted, np.abs(a - b), 0)


def _typical(old: Array, new: Array) -> tuple[float, float]:
    """Returns the magnitude of a typical element, and the mean error of the larger half of the elements.

    Both are 0 for a tensor of zeros.
    """
    random, samples, largest = np.random.default_rng(0), [np.empty((2, 0))], 0.0
    for sizes, errors in _sizes_and_errors(old, new):
        present = np.flatnonzero(sizes)
        if present.size > _SAMPLE:
            present = random.choice(present, _SAMPLE)  # A fixed step might sample only one channel.
        samples.append(np.stack([sizes[present], errors[present]]))
        largest = max(largest, float(sizes.max()))
    sizes, errors = np.concatenate(samples, axis=1)
    if not sizes.size:
        return 0.0, 0.0
    smallest, median = map(float, np.quantile(sizes, (0.02, 0.5)))
    typical = max(median, _SMALLEST_SCALE * min(largest, 1))
    if typical > _WIDEST_RANGE * max(smallest, 1):
        typical = max(smallest, 1)  # Most of it is a mask or an offset.
    return typical, float(errors[sizes >= median].mean())


def _worst_channel(old: Array, new: Array, axis: int, floor: float) -> float:
    """Returns the largest ratio of mean error to mean magnitude among the indices of one axis.

    An index with too few nonzero elements is skipped.
    """
    length, stride = old.shape[axis], math.prod(old.shape[axis + 1 :])
    sums, start = np.zeros((3, length)), 0
    for sizes, errors in _sizes_and_errors(old, new):
        channels = np.arange(start, start + sizes.size) // stride % length
        sums += [np.bincount(channels, each, length) for each in (sizes > 0, sizes, errors * (sizes > 0))]
        start += sizes.size
    counts, sizes, errors = sums[:, sums[0] >= _LEAST_CHANNEL]
    return float(np.nan_to_num(errors / np.maximum(sizes, floor * counts)).max(initial=0))
