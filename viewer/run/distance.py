"""How far two results are apart: tensors, and sequences and maps of them."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any

import numpy as np

from viewer.run.arrays import dtype_of
from viewer.run.local_error import MASKED, local_error
from viewer.run.measure import chunks
from viewer.run.records import Divergence
from viewer.tensors.elements import Array

EMPTY, ALL_NAN = "empty in both", "all NaN in both"
"""The notes on results that agree, but hold no number to compare."""
_KINDS: dict[type, str] = {np.ndarray: "a tensor", list: "a sequence", dict: "a map", type(None): "nothing"}


def judge(gap: Divergence, old: Any, new: Any, tolerance: float) -> None:
    """Fills in the verdict and the errors. An output is also judged by its worst element and channel."""
    if type(old) not in _KINDS or type(new) not in _KINDS:
        gap.verdict, gap.note = "not_comparable", "not a dense tensor, a sequence or a map"
    elif type(old) is not type(new):
        gap.verdict, gap.note = "apart", f"{_KINDS[type(old)]} became {_KINDS[type(new)]}"
    elif isinstance(old, list):
        _judge_items(gap, old, new, tolerance)
    elif isinstance(old, dict):
        if old.keys() == new.keys():
            judge(gap, np.array(list(old.values())), np.array([new[key] for key in old]), tolerance)
        else:
            gap.verdict, gap.note = "apart", "the keys differ"
    elif old is None:
        gap.note = EMPTY
    else:
        _judge_tensors(gap, old, new, tolerance)


def severity(gap: Divergence) -> tuple[int, float]:
    """Sorts the worst first."""
    error = max(gap.relative_error or 0, gap.local_error or 0)
    if gap.verdict == "apart":
        is_measured = math.isfinite(error) and (gap.local_error or not gap.note)
        return 0, -error if is_measured else -math.inf
    return (1, 0) if gap.verdict == "not_comparable" else (3 if gap.note else 2, -error)


def _judge_items(gap: Divergence, old: list[Any], new: list[Any], tolerance: float) -> None:
    """A sequence has the errors of its worst item."""
    if len(old) != len(new):
        gap.verdict, gap.note = "apart", f"{len(old):,} items became {len(new):,}"
        return
    items = [Divergence("", "", None, "", "", gap.is_output) for _ in old]
    for item, before, after in zip(items, old, new, strict=True):
        judge(item, before, after, tolerance)
    worst = min(items, key=severity, default=Divergence("", "", None, "", "", note=EMPTY))
    gap.verdict, gap.note, gap.cosine = worst.verdict, worst.note, worst.cosine
    gap.max_error, gap.relative_error = worst.max_error, worst.relative_error
    gap.local_error = worst.local_error


def _judge_tensors(gap: Divergence, old: Array, new: Array, tolerance: float) -> None:
    if _family(old) != _family(new):
        gap.verdict, gap.note = "not_comparable", f"{dtype_of(old)} became {dtype_of(new)}"
    elif old.shape != new.shape:
        gap.verdict, gap.note = "apart", f"shape {list(old.shape)} became {list(new.shape)}"
    elif not new.size:
        gap.note = EMPTY
    elif dtype_of(new) == "string":
        if differing := int((old != new).sum()):
            gap.verdict, gap.note = "apart", f"{differing:,} of the strings differ"
    else:
        _measure(gap, old, new)
        if _family(new) == "whole":
            is_close = all(map(np.array_equal, chunks(old), chunks(new)))
        else:
            is_close = not gap.note and (gap.relative_error or 0) <= tolerance
            if gap.is_output and not gap.note:
                gap.local_error = local_error(old, new) if gap.max_error else 0.0
                if is_close and gap.local_error > tolerance:
                    is_close = False
                    gap.note = f"some elements are far off for their size (local error {gap.local_error:.2g})"
        gap.verdict = "close" if is_close else "apart"
        if is_close and all(np.isnan(chunk).all() for chunk in chunks(new)):
            gap.note = ALL_NAN


def _family(array: Array) -> str:
    """Quantised numbers stand for others, so they cannot be held against floats."""
    dtype = dtype_of(array)
    return dtype if dtype == "string" else "real" if "float" in dtype or "complex" in dtype else "whole"


def _measure(gap: Divergence, old: Array, new: Array) -> None:
    wide = np.complex128 if "c" in (old.dtype.kind, new.dtype.kind) else np.float64
    largest = apart = old_norm = new_norm = 0.0
    unlike: Counter[str] = Counter()
    with np.errstate(all="ignore"):
        for before, after in zip(chunks(old), chunks(new), strict=True):
            a, b = before.astype(wide), after.astype(wide)
            finite, same = np.isfinite(a) & np.isfinite(b), a == b
            # A mask that both share would swamp the norm, and hide every difference beside it.
            if not (counted := finite & ~(same & (a.real <= MASKED))).all():
                odd = ~finite & ~same
                unlike += _unlike(a[odd], b[odd])
                a, b = a[counted], b[counted]
            difference = a - b
            largest = max(largest, float(np.abs(difference).max(initial=0)))
            apart = math.hypot(apart, _norm(difference))
            old_norm, new_norm = math.hypot(old_norm, _norm(a)), math.hypot(new_norm, _norm(b))
    gap.max_error = largest
    # Against all zeros, any difference is the whole of the new value.
    gap.relative_error = apart / (old_norm or new_norm) if apart else 0.0
    if old_norm and new_norm:
        cosine = (old_norm / new_norm + new_norm / old_norm - apart / old_norm * (apart / new_norm)) / 2
        gap.cosine = min(max(cosine, -1), 1) if math.isfinite(cosine) else None
    if unlike:
        gap.note = ", ".join(f"{count:,} {words}" for words, count in unlike.items())
    elif apart and not math.isfinite(apart + old_norm):
        gap.note = "different, and too large to measure"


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
    """Scaled first, since the squares of float64 numbers can overflow or vanish."""
    scale = float(np.abs(numbers).max(initial=0))
    return scale * float(np.linalg.norm(numbers / scale)) if 0 < scale < math.inf else scale
