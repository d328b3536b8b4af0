"""Formats the samples and the top scores of a run for a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from viewer.ir.text import counted
from viewer.run.measure import number_text
from viewer.run.records import RunReport, SampleErrors, Samples, Score

Table = Callable[[Sequence[tuple[str, ...]]], Iterable[str]]
_COLUMNS = ("Mean error", "Worst error", "Worst sample", "")


def samples_text(samples: Samples, table: Table) -> Iterator[str]:
    results = samples.results
    troubled = [(each.name, each.trouble) for each in results if each.trouble]
    whole = counted(len(results), "sample")
    if results[0].verdict:
        different = sum(each.verdict == "different" for each in results)
        unknown = sum(each.verdict == "incomplete" for each in results)
        whole += f": {different:,} different" + f", {unknown:,} not established" * bool(unknown)
    yield from ("", f"{whole}.")
    if troubled:
        yield f"{len(troubled):,} with a failure, a NaN or an infinity:"
        yield from table(troubled)
    if samples.outputs:
        yield from ("", *table([("Output", *_COLUMNS), *map(_errors_row, samples.outputs)]))
    elif samples.ranges:
        rows = [(each.name, *map(number_text, (each.min, each.max, each.mean))) for each in samples.ranges]
        yield from ("", *table([("Output", "Min", "Max", "Mean"), *rows]))
        if tops := [(each.name, _score(each.top)) for each in results if each.top]:
            yield from ("", *table([("Sample", "Top 1"), *tops]))
    if layers := [each for each in samples.values if each.worst_error or each.apart]:
        layers.sort(key=lambda each: (not (each.apart and each.note), -(each.worst_error or 0)))
        yield from ("", *table([("Value", *_COLUMNS), *map(_errors_row, layers)]))
    which = "worst" if troubled or results[0].verdict else "first"
    yield from ("", f"The rest of this report is about the {which} sample, {samples.shown}.")


def scores_text(report: RunReport, table: Table) -> Iterator[str]:
    if not report.comparison:
        shapes = {seen.name: seen.shape or [] for seen in report.outputs}
        for name, scores in report.top.items():
            row = ", first row" if len(shapes[name]) > 1 and shapes[name][0] > 1 else ""
            yield from ("", f"Top {len(scores)} of {name}{row}", *table([(_score(each),) for each in scores]))
        return
    for output in report.comparison.outputs:
        if found := output.top1:
            agrees = "agrees" if found.agreeing else "differs"
            if found.rows > 1:
                agrees = f"agrees in {found.agreeing:,} of {found.rows:,} rows. Row {found.row:,}:"
            rows = [(_score(old), _score(new)) for old, new in zip(found.old, found.new, strict=True)]
            sides = ("Reference", "Tested") if report.is_one_model else ("Old", "New")
            titles = ("Saved", "This run") if report.saved else sides
            yield from ("", f"Top 1 of {output.name} {agrees}", *table([titles, *rows]))


def _score(score: Score) -> str:
    return f"{score.index}{' ' * bool(score.label)}{score.label} ({number_text(score.score)})"


def _errors_row(each: SampleErrors) -> tuple[str, ...]:
    top1 = f"top 1 agrees in {each.top1_agreeing:,} of {each.top1_rows:,}" if each.top1_rows else ""
    errors = map(number_text, (each.mean_error, each.worst_error))
    return each.name, *errors, each.worst_sample, "; ".join(filter(None, (each.note, top1)))
