"""Runs the untouched models whole, since observing values changes what a runtime fuses and rounds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from viewer.ir import Value
from viewer.ir.text import counted
from viewer.run.distance import judge, severity
from viewer.run.measure import measure, number_text
from viewer.run.observer import Observer
from viewer.run.pairing import pair_outputs
from viewer.run.records import Divergence, Event, Run, RunComparison, RunReport, WholeOutput, WholeRun
from viewer.run.runtime_steppers import OpenVinoStepper
from viewer.run.stepper import RunFailure
from viewer.runtimes.choices import PLAIN

_GAP = 2
"""Two errors need an explanation if one is this many times the other."""
_FUSED = (
    "Run whole, the runtime fuses and replaces nodes. A value that is observed must be computed as written, "
    "which stops most of that."
)
_ROUNDED = (
    "Run whole on the CPU, the runtime keeps float32 between 16-bit nodes. The observed run rounds values "
    "to 16 bits between its steps, where they may overflow, as on a device that computes in 16 bits."
)


def add_whole_run(
    report: RunReport,
    observers: Sequence[Observer],
    observed: dict[Value, Any],
    tolerance: float,
    tolerances: Mapping[str, float] | None = None,
) -> None:
    """Adds the whole run to the report, and lets it count in the verdict.

    `observed` has the outputs that the steps of the last model gave.
    """
    runs: list[Run] = [report.old, report] if report.old else [report]
    steppers = [each.stepper for each in observers]
    if all(each.is_whole_alike and each.choice is PLAIN for each in steppers):
        return
    report.whole = whole = WholeRun(list(_coverage(report, observers)))
    # OpenVINO may refuse a step of a model that it runs whole. Any other failure would only be repeated.
    stopped = [each for each, run in zip(steppers, runs, strict=True) if run.failure]
    if all(each.is_whole_alike for each in steppers) or not all(
        isinstance(e, OpenVinoStepper) for e in stopped
    ):
        return
    made = []
    for stepper, run in zip(steppers, runs, strict=True):
        try:
            made.append(observed if stepper is steppers[-1] and stepper.is_whole_alike else stepper.whole())
        except RunFailure as failure:
            words = f"Every step ran, but the untouched model fails when it is run whole. {failure.message}"
            run.failure = run.failure or Event(None, None, words, [])
            _withhold(report.comparison)
            return
        run.runtime = stepper.runtime  # A fused kernel may have another precision.
        whole.notes += filter(None, [stepper.placement])
    if stopped:
        whole.notes.append("The model runs whole. It fails only when its values are observed.")
    old, new = observers[0], observers[-1]
    if report.comparison:
        pairs = pair_outputs(old.source.model.main, new.source.model.main)
        steps = {each.key: each for each in report.comparison.outputs}
        for now, was in pairs.items():
            limit = (tolerances or {}).get(now.name, tolerance)
            found = _judged(new, now, made[0].get(was), made[1].get(now), limit)
            whole.outputs.append(_merge(steps[found.key], found))
        _settle(report.comparison)
    else:
        for value in filter(observed.__contains__, made[0]):
            found = _judged(new, value, observed[value], made[0][value], tolerance)
            whole.outputs.append(
                WholeOutput(value.name, None, found.relative_error, found.verdict, found.note)
            )
        seen = (measure(new.keys, value, result) for value, result in made[0].items())
        before = {each.name: each.nans + each.infinities for each in report.outputs}
        whole.not_finite = [e.name for e in seen if e.nans + e.infinities > before.get(e.name, math.inf)]
    whole.outputs.sort(key=lambda each: (each.verdict != "apart", -(each.whole_error or 0)))
    whole.gap = _gap(report, whole, observers, tolerance)


def _judged(observer: Observer, value: Value, old: Any, new: Any, tolerance: float) -> Divergence:
    found = Divergence(observer.keys.of(value), value.name, None, "", "", is_output=True)
    judge(found, old, new, tolerance)
    return found


def _merge(step: Divergence, whole: Divergence) -> WholeOutput:
    """Makes an output differ if it differs in the whole run, and returns both errors."""
    both = WholeOutput(step.name, step.relative_error, whole.relative_error, whole.verdict, whole.note)
    both.observed_verdict = step.verdict
    if whole.verdict != "close" and step.verdict != "apart":
        step.verdict = whole.verdict
        step.note = f"when run whole, {whole.note or 'relative error ' + number_text(whole.relative_error)}"
    return both


def _withhold(comparison: RunComparison | None) -> None:
    if comparison:
        for output in (each for each in comparison.outputs if each.verdict == "close"):
            output.verdict, output.note = "not_comparable", "the whole run failed"
        _settle(comparison)


def _settle(comparison: RunComparison) -> None:
    comparison.outputs.sort(key=severity)
    verdicts = {each.verdict for each in comparison.outputs}
    if verdicts - {"close"}:
        comparison.verdict = "different" if "apart" in verdicts else "incomplete"


def _gap(report: RunReport, whole: WholeRun, observers: Sequence[Observer], tolerance: float) -> str:
    def has_gap(output: WholeOutput) -> bool:
        if not report.comparison:
            return output.verdict == "apart"
        if output.observed_verdict == "not_comparable":
            return False
        low, high = sorted((output.observed_error or 0, output.whole_error or 0))
        return output.verdict != output.observed_verdict or (high > tolerance and high > _GAP * low)

    if not any(map(has_gap, whole.outputs)):
        return ""
    causes = [_FUSED] * any(each.stepper.choice.optimise for each in observers)
    causes += [_ROUNDED] * any(each.stepper.has_halves for each in observers)
    return " ".join(["The two runs disagree.", *causes, "The whole run is what an application gets here."])


def _coverage(report: RunReport, observers: Sequence[Observer]) -> Iterator[str]:
    """Says how far the values could be observed."""
    if comparison := report.comparison:
        compared = {each.key for each in comparison.values if each.node and each.verdict != "not_comparable"}
        new = observers[-1]
        keys = [new.keys.of(value) for node in new.stepper.nodes for value in node.outputs if value]
        count = sum(key in compared for key in keys)
        yield f"{count:,} of {counted(len(keys), 'computed value')} in the main graph could be compared."
    for stepper in (each.stepper for each in observers):
        if stepper.unexposed:
            hidden = counted(len(stepper.unexposed), "value")
            yield f"{stepper.choice.title} does not expose {hidden}: sequences, or types that NumPy lacks."
    if len({bool(each.stepper.choice.provider) or each.stepper.choice for each in observers}) > 1 and any(
        each.stepper.has_random_nodes for each in observers
    ):
        yield "The model has random nodes, and each runtime draws other numbers from the same seed."
