"""Runs the models before and after a step on the same inputs, and compares their outputs."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from viewer.edit.changes.simplify import Simplify
from viewer.edit.verify.noise import Noise
from viewer.edit.verify.pairs import NotComparable, Pair
from viewer.edit.verify.rounding import difference
from viewer.edit.verify.steps import EditStep
from viewer.edit.verify.trials import InputSet, trials
from viewer.ir.text import list_text

_NOISE_FACTOR = 5
"""A difference may be this many times the measured rounding noise, since that noise varies between runs."""
_MOST_NOISE = 0.02
"""Above this relative error, rounding noise could hide real damage."""
_LEAST_SECONDS = 10
_SLOWER = 20
_ENOUGH_BYTES = 64 << 20
_MOST_LISTED = 4


@dataclass
class OutputComparison:
    damage: str = ""
    """What the step broke, as a sentence."""
    error: float = 0.0
    """The largest relative error among the outputs that agree."""
    agreeing: set[str] = field(default_factory=set)
    doubts: dict[str, str] = field(default_factory=dict)
    """The reasons why an output could not be judged, by its name."""
    warnings: list[str] = field(default_factory=list)


class _OriginalRun(NamedTuple):
    trial: InputSet
    results: dict[str, Any]
    seconds: float


def compare(step: EditStep, pair: Pair) -> OutputComparison:
    """Compares the outputs before and after a step. Raises NotComparable if either model cannot be run."""
    found, noise = OutputComparison(), Noise(pair.old)
    for run in _run_old(pair):
        trial = run.trial
        outcome = pair.new.run(pair.new_feed(trial.values, run.results), optimised=pair.old.needs_optimising)
        is_near_limit = outcome.result == "timed_out" and run.seconds > pair.new.process.seconds / 2
        if outcome.is_ok:
            _compare_outputs(pair, run, outcome.value, noise, found)
        elif not outcome.is_fault or is_near_limit or not pair.new.runnable.is_ok:
            raise NotComparable(f"The copy could not be run. {outcome.message}")
        else:
            words = f"The copy fails {trial.words}, where the original runs: {outcome.message}"
            # Fusions that onnxslim is asked for often rely on a size that is not zero.
            is_asked = step.has(Simplify) and trial.kind == "empty"
            if not is_asked and not step.sets_types:
                found.damage = words
            elif not found.warnings:
                found.warnings.append(words)
        if found.damage:
            return found
    decided = {*found.agreeing, *found.doubts}
    if (blank := [name for name in pair.outputs.values() if name not in decided]) and not found.warnings:
        names = list_text(blank, _MOST_LISTED)
        found.doubts[""] = f"The generated inputs gave no numbers to compare in {names}."
    return found


def _run_old(pair: Pair) -> list[_OriginalRun]:
    """Runs the old model on all input sets first, so that each model is loaded only once."""
    if not pair.old.runnable.is_ok:
        raise NotComparable(f"ONNX Runtime does not load the original. {pair.old.runnable.message}")
    runs: list[_OriginalRun] = []
    problem = ""
    for trial in trials(pair.old.source, pair.sizes, pair.fixed):
        if trial.kind == "varied" and _has_enough(runs):
            continue
        start = time.monotonic()
        # Unusual inputs can keep a Loop from ending.
        limit = max(_LEAST_SECONDS, _SLOWER * runs[0].seconds) if runs else None
        outcome = pair.old.run(trial.values, seconds=limit)
        if outcome.is_ok:
            runs.append(_OriginalRun(trial, outcome.value, time.monotonic() - start))
        elif not runs:
            problem = problem or f"The original fails {trial.words}: {outcome.message}"
            if outcome.result != "refused":
                break
    if all(run.trial.kind == "empty" for run in runs):
        raise NotComparable(problem or "The original does not take the new dims.")
    return runs


def _has_enough(runs: list[_OriginalRun]) -> bool:
    """Tells whether more varied runs can be skipped.

    Large outputs do not agree by chance, and all outputs stay in memory until the copy has run.
    """
    held = sum(getattr(each, "nbytes", 0) for run in runs for each in run.results.values())
    return held > _ENOUGH_BYTES and any(run.trial.kind == "varied" for run in runs)


def _compare_outputs(
    pair: Pair, run: _OriginalRun, results: dict[str, Any], noise: Noise, found: OutputComparison
) -> None:
    reruns: list[dict[str, Any]] | None = None
    for old, name in pair.outputs.items():
        if name not in results:
            found.damage = f"The copy has lost the output {name}."
            return
        diff = difference(run.results[old], results[name], pair.old.coarsest)
        if not diff.is_within_rounding:
            reruns = noise.reruns(run.trial.values) if reruns is None else reruns
            own = max((difference(run.results[old], each[old]).error for each in reruns), default=0)
            if diff.error > _NOISE_FACTOR * own:
                found.damage = f"The output {name} {diff.words}, {run.trial.words}."
                return
            if diff.error > _MOST_NOISE or math.isinf(own) or not diff.tolerance:
                found.doubts[name] = (
                    f"The output {name} {diff.words}, but the original's own varies as much with rounding."
                )
                continue
        if diff.compared:
            found.agreeing.add(name)
            found.error = max(found.error, diff.error)
