"""The error of a tensor's worst element or channel, which the norm of the whole can hide."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from viewer.run.measure import chunks
from viewer.tensors.elements import Array

MASKED = -1e4
"""Exporters mask with this or a lower number."""
_ONE_ELEMENT, _ONE_CHANNEL = 30, 5
"""Each may be this many times further off than the whole."""
_SMALLEST_SCALE = 1e-2
_WIDEST_RANGE = 1e3
_LEAST_CHANNEL = 8
_SAMPLE = 10_000


def local_error(old: Array, new: Array) -> float:
    """The least tolerance that every element and channel meets. The tensors have the same shape.

    A number near zero may be the difference of two typical ones, so it is allowed their error. That would
    hide wrong scores beside a detector's boxes. So it does not apply to a channel that is small throughout,
    or to an element that is much further off than the large ones are.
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
    """Both are 0 where there is no number to compare, and at a mask that both tensors share."""
    wide = np.complex128 if "c" in (old.dtype.kind, new.dtype.kind) else np.float64
    for before, after in zip(chunks(old), chunks(new), strict=True):
        a, b = before.astype(wide), after.astype(wide)
        counted = np.isfinite(a - b) & ~((a == b) & (a.real <= MASKED))
        yield np.where(counted, np.abs(a), 0), np.where(counted, np.abs(a - b), 0)


def _typical(old: Array, new: Array) -> tuple[float, float]:
    """The size of a typical element, and the mean error of the larger half. Both are 0 for all zeros."""
    random, samples, largest = np.random.default_rng(0), [np.empty((2, 0))], 0.0
    for sizes, errors in _sizes_and_errors(old, new):
        present = np.flatnonzero(sizes)
        if present.size > _SAMPLE:
            present = random.choice(present, _SAMPLE)  # A fixed step could meet only one channel.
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
    """The mean error over the mean size, for each index of the axis that has enough nonzero elements."""
    length, stride = old.shape[axis], math.prod(old.shape[axis + 1 :])
    sums, start = np.zeros((3, length)), 0
    for sizes, errors in _sizes_and_errors(old, new):
        channels = np.arange(start, start + sizes.size) // stride % length
        sums += [np.bincount(channels, each, length) for each in (sizes > 0, sizes, errors * (sizes > 0))]
        start += sizes.size
    counts, sizes, errors = sums[:, sums[0] >= _LEAST_CHANNEL]
    return float(np.nan_to_num(errors / np.maximum(sizes, floor * counts)).max(initial=0))
