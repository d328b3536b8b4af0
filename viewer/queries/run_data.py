"""Runs a model on each of the user's samples, or against saved values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.errors import ViewerError
from viewer.queries.progress import Progress
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session

if TYPE_CHECKING:
    from viewer.formats.onnx import Source
    from viewer.run.records import RunReport, Score

Observe = Callable[..., "RunReport"]


def run_on_data(
    session: Session,
    folder: str,
    request: RunRequest,
    observe: Callable[[RunRequest], Observe],
    finish: Callable[[RunRequest, Observe, bool], RunReport],
    *,
    tolerance: float | None = None,
    saves: bool = False,
) -> tuple[RunRequest, RunReport]:
    """Return the request for the one sample that the report shows in full, and the report.

    `observe` prepares one run of a request. `finish` makes the report from it, and saves values if told to.
    """
    from viewer.run.divergence import TOLERANCE
    from viewer.run.input_files import InputFile
    from viewer.run.sample_totals import SampleTotals
    from viewer.run.samples import inputs_given, samples_of
    from viewer.run.saved_values import SavedValues

    # A conversion takes its inputs as its ONNX source does.
    side = next((each for each in reversed(session.sides) if each.is_onnx), session.sides[-1])
    main, files = side.document.model.main, [InputFile(*file) for file in request.files]
    saved = None if request.saved is None else files.pop(request.saved)
    samples, notes = samples_of(files, main.inputs)
    requests = [
        request._replace(
            files=tuple(file[:3] for file in each.files), saved=None, sample=(number, len(samples))
        )
        for number, each in enumerate(samples)
    ]
    shown = requests[0]
    if saved:
        if samples[1:] or session.sides[1:] or request.against_runtime:
            raise ViewerError(
                "usage",
                f"{saved.name} holds the values of one run. Compare it with one model, in one runtime, "
                "on one sample.",
            )
        values = SavedValues(saved, main, side.keys, TOLERANCE if tolerance is None else tolerance)
        given = {name for file in samples[0].files for name in inputs_given(file, main.inputs)}
        shown = shown._replace(
            files=shown.files + tuple(file[:3] for file in values.input_files(Path(folder), given))
        )
        report = finish(shown, partial(values.observe, observe(shown)), saves)
    elif samples[1:]:
        totals = SampleTotals()
        for sample, each in zip(samples, requests, strict=True):
            totals.add(sample.name, finish(each, observe(each), False))
        number, report = totals.report()
        shown = requests[number]
        if saves:
            report.notes = finish(shown, observe(shown), True).notes
    else:
        report = finish(shown, observe(shown), saves)
    report.notes += notes
    if side.is_onnx:
        _add_labels(report, side.source)
    return shown, report


def with_dropped_values(session: Session, request: RunRequest) -> RunRequest:
    """Take a page's file as the saved values, if it is the only one with the name of a computed value."""
    from viewer.run.input_files import InputFile
    from viewer.run.saved_values import holds_computed_values

    if request.saved is not None or session.sides[1:] or request.against_runtime:
        return request
    main = session.document.model.main
    found = [
        number
        for number, file in enumerate(InputFile(*each) for each in request.files)
        if file.name.lower().endswith(".npz") and "/" not in file.name and not file.input
        if holds_computed_values(file, main)
    ]
    return request._replace(saved=found[0]) if len(found) == 1 else request


def sample_progress(folder: str, request: RunRequest) -> Callable[[float, str], None]:
    """Return a reporter that shows the progress of one sample as a part of all."""
    progress, (number, count) = Progress(folder), request.sample
    lead = f"Sample {number + 1:,} of {count:,}: " if count > 1 else ""
    return lambda share, doing: progress((number + share) / count, lead + doing)


def _add_labels(report: RunReport, source: Source) -> None:
    """Label the top scores of each output that has as many classes as the model declares labels."""
    from viewer.usage.declared import file_facts, metadata_facts

    scores = list(_scores(report))
    if not scores:
        return
    facts = [*metadata_facts(source.model.metadata), *file_facts(source).facts]
    by_count = {len(fact.items): fact.items for fact in reversed(facts) if fact.topic == "labels"}
    for score in scores:
        if labels := by_count.get(score.classes):
            score.label = labels[score.index]


def _scores(report: RunReport) -> Iterator[Score]:
    for scores in report.top.values():
        yield from scores
    for each in report.comparison.outputs if report.comparison else ():
        yield from (*each.top1.old, *each.top1.new) if each.top1 else ()
    if report.samples:
        yield from (each.top for each in report.samples.results if each.top)
