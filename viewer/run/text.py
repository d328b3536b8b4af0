"""A run's report, for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from viewer.ir.text import counted
from viewer.run.distance import EMPTY
from viewer.run.measure import number_text, range_text
from viewer.run.records import Divergence, Event, PartLink, Run, RunComparison, RunReport, Seen

_FEW = 12
_COLUMNS = ("Relative error", "Max error", "Cosine", "")
_VERDICTS = {"close": "", "apart": "differs", "not_comparable": "not compared"}


def report_text(report: RunReport, everything: bool) -> str:
    lines = list(_heading(report))
    if report.comparison:
        lines += _gaps(report, report.comparison, everything)
    given = sum(not fed.is_generated for fed in report.inputs)
    inputs = [(fed.name, fed.type, fed.origin) for fed in sorted(report.inputs, key=lambda f: f.is_generated)]
    lines += ["", "Inputs", *_table(inputs, everything, given), *(f"  {note}" for note in report.notes)]
    if report.outputs and not report.comparison:
        outputs = sorted(report.outputs, key=lambda seen: (not seen.nans, not seen.infinities))
        lines += ["", "Outputs", *_table(list(map(_value_row, outputs)), everything)]
    if everything:
        lines += ["", "Values", *_table(list(map(_value_row, report.values)), everything)]
    lines += _events(report, " in the new model" if report.old else "")
    if report.old:
        lines += _events(report.old, " in the old model")
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def _heading(report: RunReport) -> Iterator[str]:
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
    if run.discarded:
        more = f" (the first of {len(run.discarded):,})" if len(run.discarded) > 1 else ""
        yield from _event(f"Note: a NaN or infinity{where} that reaches no output{more}", run.discarded[0])
    if not (run.failure or run.first_nan or run.first_infinity):
        other, place = "other " * bool(run.masks), " in the outputs" * bool(run.discarded)
        fine = f"No NaN and no {other}infinity{place}{where}."
        yield from ("", fine if run.nodes_run else f"No node ran{where}.")


def _event(title: str, event: Event) -> Iterator[str]:
    place = event.node or event.value
    yield from ("", f"{title}: {_named(place) if place else 'the runtime refuses the model'}")
    yield f"  {event.message}"
    if event.inner:
        yield f"  Inside it, at {_named(event.inner)}"
    yield from _table([("in", each.name, each.type, each.holds) for each in event.inputs], False)


def _gaps(report: RunReport, gaps: RunComparison, everything: bool) -> Iterator[str]:
    yield from ("", _verdict(report, gaps), *gaps.limits)
    if gaps.input_set:
        yield "They agreed on the usual generated inputs. This run has more varied ones, listed below."
    if gaps.outputs:
        wrong = sum(gap.verdict != "close" for gap in gaps.outputs)
        rows = [("Output", *_COLUMNS), *map(_gap_row, gaps.outputs)]
        yield from ("", *_table(rows, everything, 1 + wrong))
    if any(gap.note == EMPTY and gap.verdict != "close" for gap in gaps.outputs):
        yield "  An empty output shows nothing. Give inputs that fill it, with -i."
    compared = [gap for gap in gaps.values if gap.verdict != "not_comparable"]
    apart = sum(gap.verdict == "apart" for gap in compared)
    yield from ("", f"{apart:,} of {len(compared):,} compared values are apart.")
    if gap := gaps.first_apart:
        lead = "The outputs do not show it. " if gaps.verdict == "equal" else ""
        yield f"{lead}They first part at {_named(gap.node) if gap.node else gap.name}"
        yield f"  {gap.name}: {gap.note or 'relative error ' + number_text(gap.relative_error)}"
    if everything and gaps.values:
        yield from ("", *_table([("Value", *_COLUMNS), *map(_gap_row, gaps.values)], everything))


def _verdict(report: RunReport, gaps: RunComparison) -> str:
    whole, limit = counted(len(gaps.outputs), "output"), f"tolerance {gaps.tolerance:g}"
    verdicts = Counter(gap.verdict for gap in gaps.outputs)
    missed = f"{verdicts['not_comparable']:,} of {whole} could not be compared"
    if gaps.verdict == "equal":
        but = "" if report.is_clean else " But a run went wrong: see below."
        return f"Equal: {whole} compared on {counted(gaps.input_sets, 'set')} of inputs ({limit}).{but}"
    if gaps.verdict == "different":
        rest = f" {missed}." if verdicts["not_comparable"] else ""
        return f"Different: {verdicts['apart']:,} of {whole} ({limit}).{rest}"
    if report.failure or (report.old and report.old.failure):
        return f"Not established: the {'new' if report.failure else 'old'} model failed. {missed}."
    return f"Not established: {missed if gaps.outputs else 'the models have no outputs'}."


def _gap_row(gap: Divergence) -> tuple[str, ...]:
    cosine = "" if gap.cosine is None else f"{gap.cosine:.6f}"
    name = (
        f"{gap.name} (was {gap.old_name})"
        if gap.is_output and gap.old_name not in ("", gap.name)
        else gap.name
    )
    words = ": ".join(filter(None, (_VERDICTS[gap.verdict], gap.note)))
    return name, number_text(gap.relative_error), number_text(gap.max_error), cosine, words


def _named(place: PartLink) -> str:
    return f"{place.name} ({place.op_type})" if place.name and place.op_type else place.name or place.op_type


def _table(rows: Sequence[tuple[str, ...]], everything: bool, at_least: int = 0) -> Iterator[str]:
    shown = rows if everything else rows[: max(_FEW, at_least)]
    widths = [min(max(map(len, column)), 60) for column in zip(*shown, strict=True)]
    for row in shown:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(shown) < len(rows):
        yield f"  and {len(rows) - len(shown):,} more"
