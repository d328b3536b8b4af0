"""Formats the whole run of a report for a terminal."""

from __future__ import annotations

from viewer.run.measure import number_text
from viewer.run.records import Run, RunReport, WholeRun

_VERDICTS = {"close": "", "apart": "differs", "not_comparable": "not compared"}


def whole_rows(report: RunReport, whole: WholeRun) -> list[tuple[str, ...]]:
    """Returns a table of the outputs' errors, with its header."""
    is_pair = bool(report.comparison)
    rows: list[tuple[str, ...]] = [
        ("Output", "Error, observed", "Error, whole")
        if is_pair
        else ("Output", "Error against the observed run")
    ]
    for each in whole.outputs:
        errors = (each.observed_error, each.whole_error) if is_pair else (each.whole_error,)
        words = ": ".join(filter(None, (_VERDICTS[each.verdict], each.note)))
        rows.append((each.name, *map(number_text, errors), words))
    return rows if whole.outputs else []


def side_name(report: RunReport, side: Run) -> str:
    return side.runtime if report.is_one_model else f"the {'new' if side is report else 'old'} model"
