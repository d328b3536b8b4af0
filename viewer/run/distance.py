"""Measures the difference between two results, which are tensors, or sequences or maps of tensors."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from viewer.run.arrays import dtype_of
from viewer.run.measure import chunks
from viewer.run.records import Divergence
from viewer.run.scores import agreement
from viewer.tensors.elements import Array

EMPTY, ALL_NAN = "empty in both", "all NaN in both"
"""The notes on results that agree, but hold no number to compare."""
_KINDS: dict[type, str] = {np.ndarray: "a tensor", list: "a sequence", dict: "a map", type(None): "nothing"}
_MASKED = -1e4
"""Exporters fill masked positions with this number or a lower one."""
_ONE_ELEMENT, _ONE_CHANNEL = 30, 5
"""The error of one element or one channel may be this many times the tolerance."""
_SMALLEST_SCALE = 1e-2
_WIDEST_RANGE = 1e3
_LEAST_CHANNEL = 8
_SAMPLE = 10_000


def judge(result: Divergence, old: Any, new: Any, tolerance: float) -> None:
    """Fills in the verdict and the errors. An output is also judged by its worst element and channel."""
    if type(old) not in _KINDS or type(new) not in _KINDS:
        result.verdict, result.note = "not_comparable", "not a dense tensor, a sequence or a map"
    elif type(old) is not type(new):
        result.verdict, result.note = "apart", f"{_KINDS[type(old)]} became {_KINDS[type(new)]}"
    elif isinstance(old, list):
        _judge_items(result, old, new, tolerance)
    elif isinstance(old, dict):
        if old.keys() == new.keys():
            judge(result, np.array(list(old.values())), np.array([new[key] for key in old]), tolerance)
        else:
            result.verdict, result.note = "apart", "the keys differ"
    elif old is None:
        result.note = EMPTY
    else:
        _judge_tensors(result, old, new, tolerance)
        if result.is_output:
            result.top1 = agreement(result.name, result.node, old, new)


def severity(result: Divergence) -> tuple[int, float]:
    """Returns a sort key that puts the worst divergence first."""
    error = max(result.relative_error or 0, result.local_error or 0)
    if result.verdict == "apart":
        is_measured = math.isfinite(error) and (result.local_error or not result.note)
        return 0, -error if is_measured else -math.inf
    return (1, 0) if result.verdict == "not_comparable" else (3 if result.note else 2, -error)


def _judge_items(result: Divergence, old: list[Any], new: list[Any], tolerance: float) -> None:
    """Compares two sequences. The result has the errors of the worst item."""
    if len(old) != len(new):
        result.verdict, result.note = "apart", f"{len(old):,} items became {len(new):,}"
        return
    items = [Divergence("", "", None, "", "", result.is_output) for _ in old]
    for item, before, after in zip(items, old, new, strict=True):
        judge(item, before, after, tolerance)
    worst = min(items, key=severity, default=Divergence("", "", None, "", "", note=EMPTY))
    result.verdict, result.note, result.cosine = worst.verdict, worst.note, worst.cosine
    result.max_error, result.relative_error = worst.max_error, worst.relative_error
    result.local_error = worst.local_error


def _judge_tensors(result: Divergence, old: Array, new: Array, tolerance: float) -> None:
    if _family(old) != _family(new):
        result.verdict, result.note = "not_comparable", f"{dtype_of(old)} became {dtype_of(new)}"
    elif old.shape != new.shape:
        result.verdict, result.note = "apart", f"shape {list(old.shape)} became {list(new.shape)}"
    elif not new.size:
        result.note = EMPTY
    elif dtype_of(new) == "string":
        if differing := int((old != new).sum()):
            result.verdict, result.note = "apart", f"{differing:,} of the strings differ"
    else:
        _measure(result, old, new)
        if _family(new) == "whole":
            is_close = all(map(np.array_equal, chunks(old), chunks(new)))
        else:
            is_close = not result.note and (result.relative_error or 0) <= tolerance
            if result.is_output and not result.note:
                result.local_error = local_error(old, new) if result.max_error else 0.0
                if is_close and result.local_error > tolerance:
                    is_close = False
                    result.note = (
                        f"some elements are far off for their size (local error {result.local_error:.2g})"
                    )
        result.verdict = "close" if is_close else "apart"
        if is_close and all(np.isnan(chunk).all() for chunk in chunks(new)):
            result.note = ALL_NAN


def _family(array: Array) -> str:
    """Returns the group of types that an array can be compared with.

    Quantised integers have a scale, so they cannot be compared with floats.
    """
    dtype = dtype_of(array)
    return dtype if dtype == "string" else "real" if "float" in dtype or "complex" in dtype else "whole"


def _measure(result: Divergence, old: Array, new: Array) -> None:
    largest = distance = old_norm = new_norm = 0.0
    unlike: Counter[str] = Counter()
    with np.errstate(all="ignore"):
        for a, b in _chunk_pairs(old, new):
            finite, same = np.isfinite(a) & np.isfinite(b), a == b
            # A mask that both share would dominate the norm and hide all other differences.
            if not (counted := finite & ~(same & (a.real <= _MASKED))).all():
                odd = ~finite & ~same
                unlike += _unlike(a[odd], b[odd])
                a, b = a[counted], b[counted]
            difference = a - b
            largest = max(largest, float(np.abs(difference).max(initial=0)))
            distance = math.hypot(distance, _norm(difference))
            old_norm, new_norm = math.hypot(old_norm, _norm(a)), math.hypot(new_norm, _norm(b))
    result.max_error = largest
    # If the old value is all zeros, the error is relative to the new value.
    result.relative_error = distance / (old_norm or new_norm) if distance else 0.0
    if old_norm and new_norm:
        cosine = (old_norm / new_norm + new_norm / old_norm - distance / old_norm * (distance / new_norm)) / 2
        result.cosine = min(max(cosine, -1), 1) if math.isfinite(cosine) else None
    if unlike:
        result.note = ", ".join(f"{count:,} {words}" for words, count in unlike.items())
    elif distance and not math.isfinite(distance + old_norm):
        result.note = "different, and too large to measure"


def _chunk_pairs(old: Array, new: Array) -> Iterator[tuple[Array, Array]]:
    """Yields the same chunk of both tensors, in double precision."""
    wide = np.complex128 if "c" in (old.dtype.kind, new.dtype.kind) else np.float64
    for before, after in zip(chunks(old), chunks(new), strict=True):
        yield before.astype(wide), after.astype(wide)


def _unlike(old: Array, new: Array) -> Counter[str]:
    """Counts by kind the pairs that are unequal and not both finite."""
    has_number = np.isfinite(old) | np.isfinite(new)
    nans = np.isnan(old).astype(int) + np.isnan(new)
    kinds = {
        "NaN or infinite in only one": has_number,
        "infinite with opposite signs": ~has_number & (nans == 0),
        "NaN in one and infinite in the other": ~has_number & (nans == 1),
    }
    return Counter({words: int(found.sum()) for words, found in kinds.items()})


def _norm(numbers: Array) -> float:
    """Computes the L2 norm. The numbers are scaled first if their squares may overflow or underflow."""
    # einsum avoids BLAS, whose idle threads take the cores from the runtime.
    if numbers.dtype == np.float64 and 1e-200 < (squares := np.einsum("i,i", numbers, numbers)) < math.inf:
        return math.sqrt(squares)
    if not numbers.any():
        return 0.0
    scale = float(np.abs(numbers).max(initial=0))
    return scale * float(np.linalg.norm(numbers / scale)) if 0 < scale < math.inf else scale


def local_error(old: Array, new: Array) -> float:
    """Returns the lowest tolerance that every element and channel meets. The tensors have the same shape.

    This measures the worst element or channel, which the norm of the whole can hide.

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
    for a, b in _chunk_pairs(old, new):
        counted = np.isfinite(a - b) & ~((a == b) & (a.real <= _MASKED))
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
