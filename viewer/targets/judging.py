"""Chooses how a target can be judged, and reaches the verdict."""

from __future__ import annotations

from contextlib import closing, nullcontext
from dataclasses import replace
from importlib import metadata

from viewer.formats.onnx import Source
from viewer.ir import Model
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
from viewer.targets.instances import ResolvedInstance, resolved_instances
from viewer.targets.limits import above_limits, foreign_to_onnxruntime, outside_description
from viewer.targets.locations import location_findings
from viewer.targets.lowest import Lowest, lowest_opset
from viewer.targets.releases import LOWEST_PROMISED_OPSET, RELEASES, limits_of
from viewer.targets.target import Target
from viewer.targets.trial import LoadResult, try_target
from viewer.targets.verdict import Verdict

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
    model, instances = source.model, resolved_instances(source, shapes)
    lowest = lowest_opset(instances, model.opsets.get(""))
    tried = refine_shapes(source, sizes) if sizes else shapes
    general = examine(source, shapes, tried=tried) if general is None else general
    is_real = bool(target.runtime) and (not target.release or _is_installed_release(target.release))
    if is_real and (problem := excess(model, shapes)):
        trial, is_real = LoadResult(target.title, "unknown", problem, []), False
    elif is_real:
        seconds = Settings.from_environment().worker_seconds * _SHARE_OF_TIME
        with nullcontext(loader) if loader else closing(Loader(target.runtime, seconds)) as runtime:
            trial = try_target(source, instances, lowest, sizes if may_run else None, runtime)
    elif target.runtime:
        trial = _by_release(model, instances, lowest, target)
    else:
        trial = _by_description(model, instances, lowest, target)
    if trial.verdict != "no" and (faults := _of_the_original(source, general, target)):
        summary = "The model that this copy was made from has external data that cannot be loaded."
        return Verdict(trial.title, "no", summary, faults, lowest)
    if trial.has_loaded:
        trial = after_load(trial, model, general, tried, sizes)
        return Verdict(trial.title, trial.verdict, trial.summary, trial.findings, lowest)

    title, verdict, summary, findings, *_ = trial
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
    faults = list(dict.fromkeys(faults + stopping_every_run(model, general, tried)))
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
    return Verdict(title, verdict, summary, findings + faults, lowest)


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


def _by_release(
    model: Model, instances: list[ResolvedInstance], lowest: Lowest, target: Target
) -> LoadResult:
    title, limits = target.title, limits_of(target.release)
    advice = "Install it and use the target onnxruntime for a real load."
    if limits is None:
        first, *_, last = RELEASES
        return LoadResult(
            title, "unknown", f"The version limits are known for {first} to {last} only. {advice}", []
        )
    findings = [
        *above_limits(model, lowest, title, limits, name_releases=True),
        *foreign_to_onnxruntime(instances, title),
    ]
    highest = f"opset {limits.opset}, ai.onnx.ml {limits.ml_opset} and IR {limits.ir}"
    if findings:
        return LoadResult(title, "no", f"This release reads up to {highest}.", findings)
    if model.opsets.get("", LOWEST_PROMISED_OPSET) < LOWEST_PROMISED_OPSET:
        summary = f"ONNX Runtime promises nothing below opset {LOWEST_PROMISED_OPSET}. {advice}"
    else:
        summary = (
            f"The model is within this release's version limits: {highest}. "
            f"Whether the release has a kernel for each node is not known. {advice}"
        )
    return LoadResult(title, "unknown", summary, [])


def _by_description(
    model: Model, instances: list[ResolvedInstance], lowest: Lowest, target: Target
) -> LoadResult:
    if findings := list(outside_description(model, instances, lowest, target)):
        return LoadResult(target.title, "no", "The model is outside what the target file allows.", findings)
    if target.operators is None:
        return LoadResult(
            target.title, "unknown", "The versions fit, but the target file lists no operators.", []
        )
    summary = (
        "Every operator is listed in the target file. That does not show that the target takes their "
        "types, attributes and sizes."
    )
    return LoadResult(target.title, "unknown", summary, [])
