"""Adds up the reports of many samples: the mean and the worst error of each value, and the worst sample."""

from __future__ import annotations

import math

from viewer.run.distance import severity
from viewer.run.records import Divergence, RunReport, SampleErrors, SampleRange, SampleResult, Samples

_VERDICTS = ("different", "incomplete", "equal", None)


class SampleTotals:
    """Keeps only the report of the worst sample, so that memory hardly grows with the number of samples."""

    def __init__(self) -> None:
        self._results: list[SampleResult] = []
        self._errors: dict[tuple[str, str], SampleErrors] = {}
        self._severities: dict[tuple[str, str], tuple[int, float]] = {}
        self._ranges: dict[str, SampleRange] = {}
        self._worst: tuple[tuple[int, bool, tuple[int, float]], int, RunReport] | None = None

    def add(self, name: str, report: RunReport) -> None:
        comparison, trouble = report.comparison, _trouble(report)
        outputs = comparison.outputs if comparison else []
        verdict = comparison.verdict if comparison else None
        error = max((e for each in outputs if (e := _error(each)) is not None), default=None)
        top = next((scores[0] for scores in report.top.values()), None)
        rank = _VERDICTS.index(verdict), not trouble, min(map(severity, outputs), default=(0, 0.0))
        if self._worst is None or rank < self._worst[0]:
            self._worst = rank, len(self._results), report
        self._results.append(SampleResult(name, verdict, error, trouble, top))
        inner = (each for each in comparison.values if not each.is_output) if comparison else ()
        for each in (*outputs, *inner):
            self._add_error(name, each)
        for seen in report.outputs:
            if seen.mean is not None and seen.min is not None and seen.max is not None:
                low, high = float(seen.min), float(seen.max)
                held = self._ranges.setdefault(seen.key, SampleRange(seen.name, low, high))
                held.min, held.max, held.count = min(held.min, low), max(held.max, high), held.count + 1
                held.mean += (seen.mean - held.mean) / held.count

    def report(self) -> tuple[int, RunReport]:
        """Returns the number of the worst sample, and its report with the totals."""
        assert self._worst
        _, number, report = self._worst
        errors = self._errors.values()
        outputs = sorted(
            (k for k in self._errors if self._errors[k].is_output), key=self._severities.__getitem__
        )
        report.samples = Samples(
            self._results[number].name,
            self._results,
            [self._errors[key] for key in outputs],
            [each for each in errors if not each.is_output],
            list(self._ranges.values()),
        )
        if report.comparison:
            report.comparison.input_sets = len(self._results)
        return number, report

    def _add_error(self, sample: str, found: Divergence) -> None:
        key = found.key, found.name
        held = self._errors.setdefault(key, SampleErrors(found.key, found.name, found.node, found.is_output))
        # The sample that is named is the one with the largest error, unless one differs in another way.
        error = _error(found)
        is_odd = found.verdict == "apart" and error is None
        rank = (0, -math.inf) if is_odd else (2, 0.0) if error is None else (1, -error)
        if key not in self._severities or rank < self._severities[key]:
            self._severities[key], held.worst_sample = rank, sample
            held.note = found.note if error is None else ""
        held.apart += found.verdict == "apart"
        if error is not None:
            held.compared += 1
            held.mean_error = (held.mean_error or 0) + (error - (held.mean_error or 0)) / held.compared
            held.worst_error = max(held.worst_error or 0, error)
        if found.top1:
            held.top1_rows += found.top1.rows
            held.top1_agreeing += found.top1.agreeing


def _error(found: Divergence) -> float | None:
    """Returns the relative error, if it covers the whole value. A NaN in only one is left out of it."""
    is_partial = found.verdict == "apart" and found.note and not found.local_error
    error = found.relative_error
    is_known = found.verdict != "not_comparable" and error is not None and math.isfinite(error)
    return error if is_known and not is_partial else None


def _trouble(report: RunReport) -> str:
    for run, where in ((report, ""), (report.old, " in the old model")):
        events = (run.failure, run.first_nan, run.first_infinity) if run else ()
        for title, event in zip(("Failed", "NaN", "Infinity"), events, strict=False):
            if event:
                place = event.node or event.value
                return title + (f" at {place.name or place.op_type}" if place else "") + where
    return "NaN or infinity when run whole" if report.whole and report.whole.not_finite else ""
