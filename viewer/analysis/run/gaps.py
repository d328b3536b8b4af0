"""Runs two models side by side, and measures how far their matched values are apart."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from viewer.analysis.run.arrays import dtype_of, widened
from viewer.analysis.run.measure import chunks, place_of
from viewer.analysis.run.observer import Observer
from viewer.analysis.run.records import Gap, Gaps
from viewer.analysis.tensors.elements import Array
from viewer.model import Value

TOLERANCE = 1e-4
_WAITING_BYTES = 64 << 20


class Lockstep:
    """The old model runs only as far as the new one needs. Values that must wait long go to `scratch`."""

    def __init__(
        self, old: Observer, new: Observer, matches: Mapping[Value, Value], tolerance: float, scratch: Path
    ) -> None:
        self._old, self._new, self._tolerance, self._scratch = old, new, tolerance, scratch
        computed = {*old.stepper.live, *(value for node in old.stepper.nodes for value in node.outputs)}
        computed.update(old.source.model.main.outputs)
        self._partners = {after: before for before, after in matches.items() if before in computed}
        self._wanted = set(self._partners.values())
        self._old_values = old.values()
        self._waiting: dict[Value, Any] = {}
        self._waiting_bytes = 0
        self._gaps: list[Gap] = []

    def values(self) -> Iterator[tuple[Value, Any] | None]:
        """The new model's values, with None for each step of the old one."""
        outputs = set(self._new.source.model.main.outputs)
        for value, result in self._new.values():
            if before := self._partners.get(value):
                while before not in self._waiting and self._step_old():
                    yield None
                if before in self._waiting:
                    self._compare(before, value, result, value in outputs)
            yield value, result
        self._wanted.clear()
        while self._step_old():
            yield None

    def report(self) -> Gaps:
        first = next((gap for gap in self._gaps if gap.verdict == "apart"), None)
        return Gaps(self._tolerance, first, self._gaps)

    def _step_old(self) -> bool:
        if (step := next(self._old_values, None)) is None:
            return False
        value, result = step
        if value in self._wanted:
            size = result.nbytes if isinstance(result, np.ndarray) else 0
            if size and 0 < self._waiting_bytes > _WAITING_BYTES - size and dtype_of(result) != "string":
                np.save(file := self._scratch / f"{value.index}.npy", widened(result))
                result, size = file, 0
            self._waiting[value] = result
            self._waiting_bytes += size
        return True

    def _compare(self, before: Value, value: Value, result: Any, is_output: bool) -> None:
        if isinstance(former := self._waiting.pop(before), Path):
            file, former = former, np.load(former)
            file.unlink()
        elif isinstance(former, np.ndarray):
            self._waiting_bytes -= former.nbytes
        keys = self._new.keys
        node = place_of(keys, value.producer) if value.producer else None
        gap = Gap(keys.of(value), value.name, node, self._old.keys.of(before), before.name, is_output)
        judge(gap, former, result, self._tolerance)
        self._gaps.append(gap)


def judge(gap: Gap, old: Any, new: Any, tolerance: float) -> None:
    """Fills in the verdict and the errors."""
    if not (isinstance(old, np.ndarray) and isinstance(new, np.ndarray)):
        gap.verdict, gap.note = "not_comparable", "not a tensor"
    elif _family(old) != _family(new):
        gap.verdict, gap.note = "not_comparable", f"{dtype_of(old)} became {dtype_of(new)}"
    elif old.shape != new.shape:
        gap.verdict, gap.note = "apart", f"shape {list(old.shape)} became {list(new.shape)}"
    elif dtype_of(new) == "string":
        if differing := int((old != new).sum()):
            gap.verdict, gap.note = "apart", f"{differing:,} of the strings differ"
    else:
        _measure(gap, old, new)
        is_exact = _family(new) == "whole"
        if gap.note or (gap.max_error if is_exact else not (gap.relative_error or 0) <= tolerance):
            gap.verdict = "apart"


def _family(array: Array) -> str:
    """Quantised numbers stand for others, so they cannot be held against floats."""
    dtype = dtype_of(array)
    return dtype if dtype == "string" else "real" if "float" in dtype or "complex" in dtype else "whole"


def _measure(gap: Gap, old: Array, new: Array) -> None:
    wide = np.complex128 if "c" in (old.dtype.kind, new.dtype.kind) else np.float64
    largest, sums, unlike = 0.0, np.zeros(4), 0
    with np.errstate(all="ignore"):
        for before, after in zip(chunks(old), chunks(new), strict=True):
            a, b = before.astype(wide), after.astype(wide)
            if not (finite := np.isfinite(a) & np.isfinite(b)).all():
                unlike += int((~finite & (a != b) & ~(np.isnan(a) & np.isnan(b))).sum())
                a, b = a[finite], b[finite]
            difference = a - b
            largest = max(largest, float(np.abs(difference).max(initial=0)))
            sums += [np.vdot(x, y).real for x, y in ((difference, difference), (a, a), (b, b), (a, b))]
    apart, old_norm, new_norm = map(math.sqrt, sums[:3])
    gap.max_error = largest
    # Against all zeros, any difference is the whole of the new value.
    gap.relative_error = apart / (old_norm or new_norm) if apart else 0.0
    gap.cosine = min(max(float(sums[3]) / old_norm / new_norm, -1), 1) if old_norm and new_norm else None
    if unlike:
        gap.note = f"{unlike:,} NaN or infinite in only one"
