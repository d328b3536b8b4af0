"""A run's report, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from viewer.analysis.run.measure import number_text, range_text
from viewer.analysis.run.records import Event, Gap, Gaps, Place, Report, Run, Seen

_FEW = 12


def report_text(report: Report, everything: bool) -> str:
    lines = [*_heading(report), "", "Inputs"]
    lines += _table([(fed.name, fed.type, fed.origin) for fed in report.inputs], everything)
    if report.outputs:
        lines += ["", "Outputs", *_table(list(map(_value_row, report.outputs)), everything)]
    if everything:
        lines += ["", "Values", *_table(list(map(_value_row, report.values)), everything)]
    lines += _events(report, " in the new model" if report.old else "")
    if report.old and report.comparison:
        lines += [*_events(report.old, " in the old model"), *_gaps(report.comparison, everything)]
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def _heading(report: Report) -> Iterator[str]:
    against = f" against {report.old.model}" if report.old else ""
    yield f"{report.model}{against}: ran {report.nodes_run:,} of {report.nodes:,} nodes in {report.runtime}"
    if report.chosen_dims:
        chosen = ", ".join(f"{name}={size}" for name, size in report.chosen_dims.items())
        yield f"Sizes chosen: {chosen}. Set others with --dim or --shape."


def _value_row(seen: Seen) -> tuple[str, ...]:
    return seen.name, seen.type, range_text(seen), "" if seen.mean is None else f"mean {seen.mean:.4g}"


def _events(run: Run, where: str) -> Iterator[str]:
    events = {"Failed": run.failure, "First NaN": run.first_nan, "First infinity": run.first_infinity}
    for title, event in events.items():
        yield from _event(title + where, event) if event else ()
    if run.masks:
        more = f" (the first of {len(run.masks):,})" if len(run.masks) > 1 else ""
        yield from _event(f"An infinity that looks like a mask{where}{more}", run.masks[0])
    if not (run.failure or run.first_nan or run.first_infinity):
        yield from ("", f"No NaN and no {'other ' if run.masks else ''}infinity{where}.")


def _event(title: str, event: Event) -> Iterator[str]:
    place = event.node or event.value
    yield from ("", f"{title}: {_named(place) if place else 'the runtime refuses the model'}")
    yield f"  {event.message}"
    if event.inner:
        yield f"  Inside it, at {_named(event.inner)}"
    yield from _table([("in", each.name, each.type, each.holds) for each in event.inputs], False)


def _gaps(gaps: Gaps, everything: bool) -> Iterator[str]:
    compared = [gap for gap in gaps.values if gap.verdict != "not_comparable"]
    apart = sum(gap.verdict == "apart" for gap in compared)
    yield ""
    yield f"{apart:,} of {len(compared):,} compared values are apart (tolerance {gaps.tolerance:g})."
    if gap := gaps.first_apart:
        yield f"They first part at {_named(gap.node) if gap.node else gap.name}"
        yield f"  {gap.name}: {gap.note or 'relative error ' + number_text(gap.relative_error)}"
    if listed := [gap for gap in gaps.values if everything or gap.is_output]:
        head = ("Value" if everything else "Output", "Relative error", "Max error", "Cosine", "")
        yield from ("", *_table([head, *map(_gap_row, listed)], everything))


def _gap_row(gap: Gap) -> tuple[str, ...]:
    cosine = "" if gap.cosine is None else f"{gap.cosine:.6f}"
    return gap.name, number_text(gap.relative_error), number_text(gap.max_error), cosine, gap.note


def _named(place: Place) -> str:
    return f"{place.name} ({place.op_type})" if place.name and place.op_type else place.name or place.op_type


def _table(rows: Sequence[tuple[str, ...]], everything: bool) -> Iterator[str]:
    shown = rows if everything else rows[:_FEW]
    widths = [min(max(map(len, column)), 60) for column in zip(*shown, strict=True)]
    for row in shown:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(shown) < len(rows):
        yield f"  and {len(rows) - len(shown):,} more"
