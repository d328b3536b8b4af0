"""Formats the report of a run for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from viewer.ir.caches import name_pattern
from viewer.ir.text import counted
from viewer.run.comparison_text import comparison_lines, side_name, whole_lines
from viewer.run.data_text import samples_text, scores_text
from viewer.run.input_sizes import guess_text
from viewer.run.inside.text import body_lines, path_text
from viewer.run.measure import number_text, range_text
from viewer.run.records import Contents, Event, Fed, Run, RunReport, Seen
from viewer.run.text_parts import FEW, place_text, table_lines
from viewer.terminal import terminal_text

_MOST_ELEMENTS = 64
_DIGITS = 6


def report_text(report: RunReport, everything: bool) -> str:
    against = f" against {report.old.model}" if report.old else ""
    if report.old and (report.is_one_model or report.old.runtime != report.runtime):
        against = f"{' against itself' if report.is_one_model else against} in {report.old.runtime}"
    against = f" against {report.saved.file}" if report.saved else against
    ran = f"ran {report.nodes_run:,} of {report.nodes:,} nodes in {report.runtime}"
    lines = [f"{report.model}{against}: {ran}"]
    failures = (run.failure for run in (report, report.old) if run and run.failure)
    if guessed := next((failure.guessed_dims for failure in failures if failure.guessed_dims), None):
        lines.append(f"{guess_text(guessed)} Set them with --dim or --shape.")
    elif chosen := ", ".join(f"{name}={size}" for name, size in report.chosen_dims.items()):
        lines.append(f"Sizes chosen: {chosen}. Set others with --dim or --shape.")
    table = partial(table_lines, everything=everything)
    if report.samples:
        lines += samples_text(report.samples, table)
    if report.comparison:
        lines += comparison_lines(report, report.comparison, everything)
        lines += scores_text(report, table)
    lines += whole_lines(report, everything)
    lines += ["", "Inputs", *_inputs(report, everything), *(f"  {note}" for note in report.notes)]
    if report.outputs and not report.comparison:
        lines += ["", "Outputs", *_outputs(report, everything), *scores_text(report, table)]
    lines += body_lines(report, everything)
    if everything:
        lines += ["", "Values", *table_lines(list(map(_value_row, report.values)), everything)]
    lines += _events(report, f" in {side_name(report, report)}" if report.old else "")
    if report.old:
        lines += _events(report.old, f" in {side_name(report, report.old)}")
    return "\n".join(map(terminal_text, lines))


def _inputs(run: Run, everything: bool) -> Iterator[str]:
    in_cache = set(run.cache.inputs if run.cache and not everything else ())
    cached = [fed for fed in run.inputs if fed.is_generated and fed.name in in_cache]
    others = sorted((fed for fed in run.inputs if fed not in cached), key=lambda fed: fed.is_generated)
    rows = [(fed.name, fed.type, fed.origin) for fed in others]
    rows += [_cache_row(cached)] if cached else []
    return table_lines(rows, everything, sum(not fed.is_generated for fed in others))


def _outputs(run: Run, everything: bool) -> Iterator[str]:
    in_cache = set(run.cache.outputs if run.cache and not everything else ())
    cached = [seen for seen in run.outputs if seen.name in in_cache and not (seen.nans or seen.infinities)]
    others = [seen for seen in run.outputs if seen not in cached]
    others.sort(key=lambda seen: (not seen.nans, not seen.infinities))
    rows = [*map(_value_row, others), *([(*_cache_row(cached), "")] if cached else [])]
    for at, line in enumerate(table_lines(rows, everything)):
        yield line
        if at < len(others) and (everything or at < FEW) and (held := run.contents.get(others[at].name)):
            is_the_range = not held.labels and held.total_rows == 1 and held.rows == [[others[at].min]]
            yield from () if is_the_range else (f"  {each}" for each in _contents(held, everything))


def _cache_row(members: Sequence[Fed | Seen]) -> tuple[str, str, str]:
    types = {each.type for each in members}
    name = name_pattern([each.name for each in members], "KV cache")
    return name, types.pop() if len(types) == 1 else "", f"KV cache, {counted(len(members), 'tensor')}"


def _contents(held: Contents, everything: bool) -> Iterator[str]:
    rows = [tuple(number_text(each, _DIGITS) for each in row) for row in held.rows]
    if not held.labels and all(len(row) == 1 for row in rows):
        rows = rows if everything else rows[:_MOST_ELEMENTS]
        yield "  " + ", ".join(row[0] for row in rows)
    else:
        rows = rows if everything else rows[: max(FEW, _MOST_ELEMENTS // max(1, *map(len, rows)))]
        yield from table_lines([tuple(held.labels), *rows] if held.labels else rows, True)
    if len(rows) < held.total_rows:
        yield f"  and {held.total_rows - len(rows):,} more. -o saves them all."
    if held.omitted_labels:
        yield f"  {counted(held.omitted_labels, 'label')} with lower values left out"


def _value_row(seen: Seen) -> tuple[str, ...]:
    return (
        seen.name,
        seen.type,
        range_text(seen),
        "" if seen.mean is None else f"mean {number_text(seen.mean)}",
        *([f"in {path_text(seen.path)}"] if seen.path else []),
    )


def _events(run: Run, where: str) -> Iterator[str]:
    failed = "Failed at the guessed sizes" if run.failure and run.failure.guessed_dims else "Failed"
    events = {failed: run.failure, "First NaN": run.first_nan, "First infinity": run.first_infinity}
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
    yield from ("", f"{title}: {place_text(place) if place else 'the runtime refuses the model'}")
    if event.path:
        yield f"  In {path_text(event.path)}"
    yield f"  {event.message}"
    if event.inner:
        yield f"  Inside it, at {place_text(event.inner)}"
    yield from table_lines([("in", each.name, each.type, each.holds) for each in event.inputs], False)
