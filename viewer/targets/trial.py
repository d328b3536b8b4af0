"""Judges a model by loading and running it in an installed runtime."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.lint.finding import Finding, found
from viewer.runtimes.loader import Load, Loader
from viewer.runtimes.materialise import is_text, lacks_data, lacks_weights, model_file
from viewer.scratch import scratch_folder
from viewer.targets.instances import ResolvedInstance
from viewer.targets.limits import above_limits
from viewer.targets.locations import can_load_in_place, location_findings
from viewer.targets.lowest import Lowest
from viewer.targets.optimising import optimiser_blame
from viewer.targets.probes import Prober
from viewer.targets.refusals import conversion_blame, in_its_own_words, onnxruntime_blame
from viewer.targets.running import TrialRun, try_running
from viewer.targets.verdict import Answer

_MISPLACED = "It cannot read the external data at its present location."


class LoadResult(NamedTuple):
    title: str
    verdict: Answer
    summary: str
    findings: list[Finding]
    has_loaded: bool = False
    run: TrialRun | None = None


def try_target(
    source: Source, instances: list[ResolvedInstance], lowest: Lowest, sizes: Sizes | None, loader: Loader
) -> LoadResult:
    """Loads the model and runs it at `sizes`. If `sizes` is None, the model is only loaded."""
    title = f"{loader.runtime.title} {loader.version}"
    is_own = can_load_in_place(source)
    if is_own:
        load = loader.load(source.path)
        if load.result == "loaded":
            return _run(source, instances, sizes, source.path, title, loader)
        if load.result != "refused":
            return _refused(source, instances, lowest, load, source.path, title, loader)
    misplaced = list(location_findings(source, with_unused=loader.runtime.checks_unused_data))
    if is_own and not misplaced and not lacks_data(source):
        return _refused(source, instances, lowest, load, source.path, title, loader)
    # A temporary copy reveals any other faults, and replaces a form that no runtime reads.
    with model_file(source) as path:
        load = loader.load(path)
        if load.result != "loaded":
            trial = _refused(source, instances, lowest, load, path, title, loader)
        elif lacks_data(source):
            summary = "Its external data cannot be read. With zeros in its place, the model loads."
            trial = LoadResult(title, "no", summary, [])
        elif misplaced:
            trial = LoadResult(title, "no", _MISPLACED + " With its data in place, the model loads.", [])
        elif lacks_weights(source):
            summary = "This copy has no weights. With zeros in their place it loads, but it was not run."
            trial = LoadResult(title, "unknown", summary, [], has_loaded=True)
        else:
            trial = _run(source, instances, sizes, path, title, loader)
    if misplaced and trial.verdict != "no":
        return LoadResult(title, "no", _MISPLACED, misplaced)
    return trial._replace(findings=misplaced + trial.findings)


def _run(
    source: Source,
    instances: list[ResolvedInstance],
    sizes: Sizes | None,
    path: Path,
    title: str,
    loader: Loader,
) -> LoadResult:
    if sizes is None:
        run = TrialRun(False, ", but was not run: that needs the server's access token.")
    else:
        run = try_running(source, instances, sizes, path, title, loader)
    form = "Unpacked, it" if source.tensors.own.unpacked else "It"
    summary = f"{'Saved in binary form, it' if is_text(source) else form} loads on the CPU{run.summary}"
    findings = [run.failure] if run.failure else []
    return LoadResult(title, "yes" if run.has_run else "unknown", summary, findings, True, run)


def _refused(
    source: Source,
    instances: list[ResolvedInstance],
    lowest: Lowest,
    load: Load,
    path: Path,
    title: str,
    loader: Loader,
) -> LoadResult:
    if load.result in ("timed_out", "out_of_memory"):
        return LoadResult(title, "unknown", _cut_short(load, loader.seconds), [])
    has_crashed = load.result == "crashed"
    summary = "It crashed on this model." if has_crashed else "It refused to load the model on the CPU."
    with scratch_folder() as scratch:
        prober = Prober(source, loader, scratch)
        if loader.runtime.without_optimising and loader.load(path, optimise=False).result == "loaded":
            findings = [optimiser_blame(source, load, title, loader, scratch)]
            summary += " It loads with optimisation off."
        elif loader.runtime.name == "onnxruntime":
            findings = blame_in_onnxruntime(source, instances, lowest, title, loader, prober)
        else:
            findings = list(conversion_blame(load, loader.runtime, title, instances))
    # The zeros that replaced the missing weights could have caused these refusals.
    is_doubtful = lacks_weights(source) and all(each.rule == "target-refusal" for each in findings)
    if has_crashed:
        findings.append(found("target-crash", f"{title} crashed while it loaded the model."))
    elif not findings:
        findings = in_its_own_words(load, title, instances)
    if is_doubtful:
        summary = "This copy has no weights. With zeros in their place it did not load, which proves nothing."
        return LoadResult(title, "unknown", summary, [replace(each, severity="warning") for each in findings])
    if prober.ran_out_of_time:
        summary += " Time ran out before every node was tried, so other nodes may fail too."
    return LoadResult(title, "no", summary, findings)


def blame_in_onnxruntime(
    source: Source,
    instances: list[ResolvedInstance],
    lowest: Lowest,
    title: str,
    loader: Loader,
    prober: Prober,
) -> list[Finding]:
    limits = prober.limits()
    findings = list(above_limits(source.model, lowest, title, limits, name_releases=False))
    blamed = (
        onnxruntime_blame(failed, title, loader.kernels) for failed in prober.failures(instances, limits)
    )
    return findings + [each for each in blamed if each]


def _cut_short(load: Load, seconds: float) -> str:
    if load.result == "timed_out":
        return (
            f"The load was stopped after {seconds:g} s. Set VIEWER_WORKER_SECONDS higher to allow more time."
        )
    return "The load ran out of memory. Set VIEWER_WORKER_MEMORY_MB higher, or use a larger computer."
