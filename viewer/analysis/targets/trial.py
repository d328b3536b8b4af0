"""Judges by a real load in an installed runtime."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from viewer.analysis.findings.finding import Finding, found
from viewer.analysis.runtime.handover import is_text, lacks_data, lacks_weights, model_file
from viewer.analysis.runtime.libraries import TITLES
from viewer.analysis.runtime.loader import Load, Loader
from viewer.analysis.targets.limits import above_ceilings
from viewer.analysis.targets.lowest import Lowest
from viewer.analysis.targets.probes import Prober
from viewer.analysis.targets.refusals import in_its_own_words, onnxruntime_blame, openvino_blame
from viewer.analysis.targets.sites import Site
from viewer.analysis.targets.verdict import Answer
from viewer.reader import Source
from viewer.scratch import scratch_folder


class Trial(NamedTuple):
    title: str
    verdict: Answer
    summary: str
    findings: list[Finding]


def try_loading(source: Source, sites: list[Site], lowest: Lowest, runtime: str, seconds: float) -> Trial:
    with closing(Loader(runtime, seconds)) as loader:
        title = f"{TITLES[runtime]} {loader.version}"
        with model_file(source) as path:
            load = loader.load(path)
        if load.result in ("timed_out", "out_of_memory"):
            return Trial(title, "unknown", _cut_short(load, seconds), [])
        if load.result == "loaded":
            return _loaded(source, title)
        with scratch_folder() as scratch:
            prober = Prober(source, loader, scratch)
            if runtime == "onnxruntime":
                findings = blame_in_onnxruntime(source, sites, lowest, title, loader, prober)
            else:
                findings = list(openvino_blame(load, title, sites))
    # What follows could be the doing of the zeros that stood in for the weights.
    is_doubtful = lacks_weights(source) and all(each.rule == "target-refusal" for each in findings)
    if load.result == "crashed":
        findings.append(found("target-crash", f"{title} crashed while it loaded the model."))
    elif not findings:
        findings = in_its_own_words(load, title, sites)
    if is_doubtful:
        summary = "This copy has no weights. With zeros in their place it did not load, which proves nothing."
        return Trial(title, "unknown", summary, [replace(each, severity="warning") for each in findings])
    summary = (
        "It crashed on this model."
        if load.result == "crashed"
        else "It refused to load the model on the CPU."
    )
    if prober.ran_out_of_time:
        summary += " Time ran out before every node was tried, so more may be to blame."
    return Trial(title, "no", summary, findings)


def blame_in_onnxruntime(
    source: Source, sites: list[Site], lowest: Lowest, title: str, loader: Loader, prober: Prober
) -> list[Finding]:
    ceilings = prober.ceilings()
    findings = list(above_ceilings(source.model, lowest, title, ceilings, name_releases=False))
    blamed = (onnxruntime_blame(failed, title, loader.kernels) for failed in prober.failures(sites, ceilings))
    return findings + [each for each in blamed if each]


def _loaded(source: Source, title: str) -> Trial:
    if lacks_data(source):
        summary = "Its external data cannot be read. With zeros in its place, the model loads."
        return Trial(title, "no", summary, [])
    if lacks_weights(source):
        summary = (
            "This copy has no weights. With zeros in their place it loads, so no node stands in the way."
        )
        return Trial(title, "unknown", summary, [])
    form = ", once saved in binary form" if is_text(source) else ""
    form = form or (", once unpacked" if source.tensors.own.unpacked else "")
    return Trial(title, "yes", f"It loads on the CPU{form}. No input was run through it.", [])


def _cut_short(load: Load, seconds: float) -> str:
    if load.result == "timed_out":
        return (
            f"The load was stopped after {seconds:g} s. Set VIEWER_WORKER_SECONDS higher to allow more time."
        )
    return "The load ran out of memory. Set VIEWER_WORKER_MEMORY_MB higher, or use a larger computer."
