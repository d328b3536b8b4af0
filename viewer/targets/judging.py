"""Chooses how a target can be judged, and reaches the verdict."""

from __future__ import annotations

from contextlib import closing, nullcontext
from dataclasses import replace
from importlib import metadata

from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.lint.examine import examine
from viewer.lint.finding import Finding
from viewer.runtimes.expanding import excess
from viewer.runtimes.libraries import is_installed
from viewer.runtimes.loader import Loader
from viewer.runtimes.materialise import lacks_data
from viewer.settings import Settings
from viewer.shapes import Shapes, refine_shapes
from viewer.targets.failing import RUN_FAULTS, after_load, stopping_every_run
from viewer.targets.limits import by_description, by_release
from viewer.targets.locations import location_findings
from viewer.targets.lowest import resolved_model
from viewer.targets.target import Target
from viewer.targets.trial import Trial
from viewer.targets.verdict import Outcome, Verdict

_SHARE_OF_TIME = 0.6
"""The part of a job's time limit that loads may use. The rest is for the preparation and the reply."""

_NO_SIZES = Sizes()
_ORT_PACKAGES = ("onnxruntime", "onnxruntime-gpu", "onnxruntime-directml", "onnxruntime-openvino")
_MISSING_DATA = frozenset({"missing-data", "unsafe-location"})
_STOP_ONNXRUNTIME = frozenset({"duplicate-node-name", "external-operand"})
_OF_A_NODE = RUN_FAULTS | {"invalid-node"}
_STOP_ANY_TARGET = _MISSING_DATA | {
    "undefined-input",
    "undefined-output",
    "duplicate-value",
    "cycle",
    "recursive-function",
    "invalid-tensor",
    "type-conflict",
    "opset-too-old",
}


def judge(
    source: Source,
    shapes: Shapes,
    target: Target,
    general: list[Finding] | None = None,
    *,
    sizes: Sizes = _NO_SIZES,
    may_run: bool = True,
    loader: Loader | None = None,
) -> Verdict:
    """Decides whether the model runs on the target at the given `sizes`.

    `shapes` are the refined shapes at the model's own sizes. `general` has the findings of `examine` at
    `sizes`, if the caller already has them. One `loader` can be reused for many models.
    """
    model, resolved, title = source.model, resolved_model(source, shapes), target.title
    tried = refine_shapes(source, sizes) if sizes else shapes
    general = examine(source, shapes, tried=tried) if general is None else general
    is_real = bool(target.runtime) and (not target.release or _is_installed_release(target.release))
    if is_real and (problem := excess(model, shapes)):
        outcome, is_real = Outcome("unknown", problem), False
    elif is_real:
        seconds = Settings.from_environment().worker_seconds * _SHARE_OF_TIME
        with nullcontext(loader) if loader else closing(Loader(target.runtime, seconds)) as runtime:
            title, outcome = runtime.title, Trial(resolved, runtime, sizes if may_run else None).outcome()
    else:
        outcome = by_release(resolved, target) if target.runtime else by_description(resolved, target)
    if outcome.verdict != "no" and (faults := _of_the_original(source, general, target)):
        summary = "The model that this copy was made from has external data that cannot be loaded."
        outcome = Outcome("no", summary, faults)
    elif outcome.has_loaded:
        outcome = after_load(outcome, model, general, tried, sizes)
    else:
        outcome = _without_load(outcome, source, general, tried, target, is_real)
    return Verdict(title, outcome.verdict, outcome.summary, list(outcome.findings), resolved.lowest)


def _without_load(
    outcome: Outcome, source: Source, general: list[Finding], tried: Shapes, target: Target, is_real: bool
) -> Outcome:
    """Adds the general findings that stop the target, for a model that was refused or was not tried."""
    verdict, summary, findings, *_ = outcome
    fatal = _STOP_ANY_TARGET | (_STOP_ONNXRUNTIME if target.runtime == "onnxruntime" else set())
    if is_real and target.runtime == "onnxruntime":
        fatal |= {"data-reference"}  # Older releases are more lenient.
    if is_real and not findings:
        fatal = _MISSING_DATA
    if not lacks_data(source):
        fatal -= _MISSING_DATA
    refused = {node for each in findings if each.rule == "target-refusal" for node in each.nodes}
    faults = [
        each
        for each in general
        if each.severity == "error"
        and (each.rule in fatal or (each.rule in _OF_A_NODE and refused.intersection(each.nodes)))
    ]
    faults = list(dict.fromkeys(faults + stopping_every_run(source.model, general, tried)))
    for each in () if is_real else location_findings(source):
        if target.release and each.rule == "unsafe-location":  # Older releases follow such a link.
            findings = [*findings, replace(each, severity="warning")]
        else:
            faults.append(each)
    if faults and verdict != "no":
        verdict, summary = "no", "The model has faults that stop this target."
    # Our own message for a node's fault is clearer than the runtime's.
    explained = {
        (node, each.calls) for each in faults if each.rule not in _MISSING_DATA for node in each.nodes
    }
    findings = [
        each
        for each in findings
        if each.rule not in ("target-refusal", "target-type")
        or explained.isdisjoint((node, each.calls) for node in each.nodes)
    ]
    return Outcome(verdict, summary, findings + faults)


def _of_the_original(source: Source, general: list[Finding], target: Target) -> list[Finding]:
    """Returns the original model's findings about its data files, which a shared copy keeps."""
    if any(tensor.storage.kind == "external" for tensor in source.tensors.protos):
        return []
    rules = _MISSING_DATA | ({"external-operand"} if target.runtime == "onnxruntime" else set())
    return [each for each in general if each.severity == "error" and each.rule in rules and each.nodes]


def _is_installed_release(release: str) -> bool:
    if not is_installed("onnxruntime"):
        return False
    versions = (each.version for each in metadata.distributions() if each.name in _ORT_PACKAGES)
    return any(f"{version}.".startswith(f"{release}.") for version in versions)
