"""Runs one or two ONNX models on one sample, and observes their values."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewer.queries.comparison import accepted_overrides, as_comparison
from viewer.queries.run_data import sample_progress
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session

if TYPE_CHECKING:
    from collections.abc import Callable

    from viewer.ir import Value
    from viewer.run.feeds import Feeds
    from viewer.run.records import RunReport, Seen

_LOOP_SECONDS, _LOOP_FACTOR = 5, 10
"""A loop may never end on other inputs.

Its time limit is these seconds plus this multiple of the first run's time.
"""


def feeds_for(session: Session, request: RunRequest, input_set: int = 0) -> list[Feeds]:
    """Build the inputs for the model, or for the old and the new model."""
    from viewer.run.feeds import make_feeds
    from viewer.run.input_files import InputFile
    from viewer.run.pairing import feeds_for_both

    variant, seed, (*olds, new) = request.variant, request.seed, session.sides
    files = [InputFile(*file, request.preprocess) for file in request.files]
    if not olds and input_set:
        return feeds_for_both(new.source, new.source, (variant.sizes,) * 2, seed, files, input_set)[1:]
    if not olds:
        return [make_feeds(new.source, variant.sizes, seed, files)]
    both = accepted_overrides(olds[0].source, variant).sizes, variant.sizes
    return feeds_for_both(olds[0].source, new.source, both, seed, files, input_set)


def with_varied_inputs(
    session: Session,
    request: RunRequest,
    observe: Callable[..., RunReport],
    saving: Callable[..., RunReport] | None = None,
) -> RunReport:
    """Return the report of the first input set on which two models differ, or else of the first set.

    `saving` replaces `observe` for a run whose values are written to a file.
    """
    from viewer.run.input_sets import compare_further
    from viewer.run.pairing import fixed_in_one

    started = time.monotonic()
    first = (saving or observe)()
    seconds = _LOOP_SECONDS + _LOOP_FACTOR * (time.monotonic() - started)
    if not (first.old and first.comparison):
        return first
    old, new = session.sides[0].source, session.sides[-1].source
    feeds = partial(feeds_for, session, request)
    is_one_of_many = request.sample[1] > 1
    again = partial(observe, seconds=seconds)
    report = first if is_one_of_many else compare_further(old, new, first, feeds, again)
    assert report.comparison
    if saving and report is not first:
        report.notes = saving(input_set=report.comparison.input_set, seconds=seconds).notes
    report.comparison.limits[:0] = fixed_in_one(old, new, feeds(0)[-1].sizes)
    return report


def observed_run(
    session: Session,
    folder: str,
    request: RunRequest,
    tolerance: float | None,
    *,
    tolerances: dict[str, float] | None = None,
    input_set: int = 0,
    seconds: float | None = None,
    keep: Callable[[Value, Any], None] = lambda *_: None,
    keep_inner: Callable[[Seen, Any], None] = lambda *_: None,
) -> RunReport:
    import gc

    from msgspec.structs import asdict

    from viewer.run.divergence import TOLERANCE, Lockstep
    from viewer.run.inside.comparing import InnerComparison
    from viewer.run.inside.names import loop_keys
    from viewer.run.observer import Observer, seeds_for
    from viewer.run.records import RunReport
    from viewer.run.whole import add_whole_run
    from viewer.runtimes.choices import choose

    is_one_model = bool(request.against_runtime) and len(session.sides) == 1
    runtimes = [request.against_runtime, request.runtime][-len(session.sides) - is_one_model :]
    for runtime in runtimes:
        choose(runtime)  # A wrong name is refused before any work.
    limit = TOLERANCE if tolerance is None else tolerance
    progress = sample_progress(folder, request)
    again = " on other inputs" if input_set else ""
    progress(0, "Choosing other inputs" if input_set else "Reading the model")
    seeds = seeds_for([side.source for side in session.sides], request.seed)
    parts = list(zip(session.sides, feeds_for(session, request, input_set), seeds, strict=True))
    *olds, new = observers = [
        Observer(side.source, side.keys, fed, request.seed, own, runtime)
        for (side, fed, own), runtime in zip(parts * (1 + is_one_model), runtimes, strict=True)
    ]
    for each in observers:
        each.stepper.loop_seconds = seconds
    new.bodies.iterations = loop_keys(new.source, new.keys, request.iterations)
    new.listeners.append(keep_inner)
    both = inner = None
    if olds:
        itself = {value: value for value in new.source.model.main.values}
        matches = itself if is_one_model else as_comparison(session).comparison.values
        both = Lockstep(olds[0], new, matches, limit, Path(folder), tolerances)
    if olds and not is_one_model:
        matched = as_comparison(session).comparison
        inner = InnerComparison(olds[0], new, {**matched.nodes, **matched.values}, limit, Path(folder))
    total = sum(len(each.stepper.nodes) for each in observers)
    outputs = set(new.source.model.main.outputs)
    observed: dict[Value, Any] = {}
    gc.freeze()
    gc.enable()
    for step in both.values() if both else new.values():
        done = sum(each.stepper.done for each in observers)
        progress(done / max(total, 1), f"Ran {done:,} of {total:,} nodes{again}")
        if step:
            keep(*step)
            observed.update([step] if step[0] in outputs else ())
    report = RunReport(
        **asdict(new.report()),
        old=olds[0].report() if olds else None,
        comparison=both.report() if both else None,
        is_one_model=is_one_model,
    )
    if inner and report.comparison:
        inner.add_to(report.comparison, report.values)
    progress(1, f"Running the model whole{again}")
    add_whole_run(report, observers, observed, limit, tolerances)
    return report
