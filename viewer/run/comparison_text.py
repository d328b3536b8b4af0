"""Formats the comparison and the whole run of a report for a terminal."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator

from viewer.ir.text import counted
from viewer.run.distance import EMPTY
from viewer.run.inside.text import path_text
from viewer.run.layers_text import layer_rows, layers_title
from viewer.run.measure import number_text
from viewer.run.records import (
    Divergence,
    Run,
    RunComparison,
    RunReport,
    WholeRun,
)
from viewer.run.text_parts import place_text, table_lines

_COLUMNS = ("Relative error", "Max error", "Cosine", "")
_VERDICTS = {"close": "", "apart": "differs", "not_comparable": "not compared"}


def comparison_lines(report: RunReport, comparison: RunComparison, everything: bool) -> Iterator[str]:
    yield from ("", _verdict(report, comparison), *comparison.limits)
    if comparison.input_set:
        yield "They agreed on the usual generated inputs. This run has more varied ones, listed below."
    if comparison.outputs:
        wrong = sum(value.verdict != "close" for value in comparison.outputs)
        rows = [("Output", *_COLUMNS), *map(_divergence_row, comparison.outputs)]
        yield from ("", *table_lines(rows, everything, 1 + wrong))
    if any(value.note == EMPTY and value.verdict != "close" for value in comparison.outputs):
        yield "  An empty output shows nothing. Give inputs that fill it, with -i."
    compared = [value for value in comparison.values if value.verdict != "not_comparable"]
    diverging = sum(value.verdict == "apart" for value in compared)
    yield from ("", f"{diverging:,} of {len(compared):,} compared values diverge.")
    if value := comparison.first_apart:
        lead = "The outputs do not show it. " if comparison.verdict == "equal" else ""
        who = "values" if report.saved else "runtimes" if report.is_one_model else "models"
        yield f"{lead}The {who} first diverge at {place_text(value.node) if value.node else value.name}"
        if value.path:
            yield f"  In {path_text(value.path)}"
        yield f"  {value.name}: {value.note or 'relative error ' + number_text(value.relative_error)}"
    if (comparison.first_apart or everything) and (ranked := layer_rows(comparison.layers, everything)):
        yield from ("", layers_title(comparison.layers), *table_lines(ranked, True))
    if everything and comparison.values:
        yield from (
            "",
            *table_lines([("Value", *_COLUMNS), *map(_divergence_row, comparison.values)], everything),
        )


def _verdict(report: RunReport, comparison: RunComparison) -> str:
    whole, limit = counted(len(comparison.outputs), "output"), f"tolerance {comparison.tolerance:g}"
    verdicts = Counter(value.verdict for value in comparison.outputs)
    missed = f"{verdicts['not_comparable']:,} of {whole} could not be compared"
    if comparison.verdict == "equal":
        but = "" if report.is_clean else " But a run went wrong: see below."
        return f"Equal: {whole} compared on {counted(comparison.input_sets, 'set')} of inputs ({limit}).{but}"
    if comparison.verdict == "different":
        rest = f" {missed}." if verdicts["not_comparable"] else ""
        return f"Different: {verdicts['apart']:,} of {whole} ({limit}).{rest}"
    if report.failure or (report.old and report.old.failure):
        failed = report if report.failure else report.old or report
        return f"Not established: {side_name(report, failed)} failed. {missed}."
    return f"Not established: {missed if comparison.outputs else 'the models have no outputs'}."


def _divergence_row(value: Divergence) -> tuple[str, ...]:
    cosine = "" if value.cosine is None else f"{value.cosine:.6f}"
    is_renamed = value.is_output and value.old_name not in ("", value.name)
    name = f"{value.name} (was {value.old_name})" if is_renamed else value.name
    words = ": ".join(filter(None, (_VERDICTS[value.verdict], value.note)))
    return name, number_text(value.relative_error), number_text(value.max_error), cosine, words


def whole_lines(report: RunReport, everything: bool) -> Iterator[str]:
    if not (whole := report.whole):
        return
    if rows := _whole_rows(report, whole):
        yield from ("", "The untouched model, run whole", *table_lines(rows, everything))
    yield from (f"  {name} has a NaN or an infinity only in the whole run." for name in whole.not_finite)
    yield from (f"  {line}" for line in textwrap.wrap(whole.gap, 100))
    yield from ("", *whole.notes) if whole.notes else ()


def _whole_rows(report: RunReport, whole: WholeRun) -> list[tuple[str, ...]]:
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
