"""Checks a model against documented limits: the version limits of a release, or a target file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from viewer.lint.finding import Finding, found, quoted
from viewer.targets.constant_folding import Folding
from viewer.targets.instances import ResolvedInstance
from viewer.targets.lowest import ResolvedModel
from viewer.targets.target import Target
from viewer.targets.verdict import Outcome
from viewer.targets.violations import violation

ML = "ai.onnx.ml"
LOWEST_PROMISED_OPSET = 7
_RUNTIME_DOMAINS = re.compile(
    r"ai\.onnx\.(ml|training|preview.*)|com\.microsoft(?!\.extensions).*|com\.ms\..*|org\.pytorch\.aten"
)
"""The domains in which some build of ONNX Runtime has operators without a custom library."""


class VersionLimits(NamedTuple):
    opset: int
    ml_opset: int
    ir: int


# The first and last minor number of ONNX Runtime 1.x, and the highest versions that they accept.
# Up to 1.20 they follow the table at https://onnxruntime.ai/docs/reference/compatibility.html. From 1.15
# on they were also found by loading one-node models in each release's wheel, and the wheel decides: 1.15
# takes IR 9, and 1.18 to 1.20 take ai.onnx.ml 5, each one more than the table says.
_ROWS = (
    (0, 2, VersionLimits(11, 2, 6)),
    (3, 5, VersionLimits(12, 2, 7)),
    (6, 7, VersionLimits(13, 2, 7)),
    (8, 8, VersionLimits(14, 2, 7)),
    (9, 10, VersionLimits(15, 2, 8)),
    (11, 11, VersionLimits(16, 2, 8)),
    (12, 13, VersionLimits(17, 3, 8)),
    (14, 14, VersionLimits(18, 3, 8)),
    (15, 16, VersionLimits(19, 3, 9)),
    (17, 17, VersionLimits(20, 4, 9)),
    (18, 20, VersionLimits(21, 5, 10)),
    (21, 22, VersionLimits(22, 5, 10)),
    (23, 23, VersionLimits(23, 5, 11)),
    (24, 24, VersionLimits(25, 5, 13)),
    (25, 31, VersionLimits(26, 5, 13)),
    (32, 32, VersionLimits(28, 5, 14)),
)

RELEASES = {f"1.{minor}": limits for first, last, limits in _ROWS for minor in range(first, last + 1)}
"""The version limits of each release, oldest first."""


def limits_of(release: str) -> VersionLimits | None:
    return RELEASES.get(".".join(release.split(".")[:2]))


def blame(rule: str, message: str, instance: ResolvedInstance, fix: str = "") -> Finding:
    return found(rule, message, instance.node, calls=instance.calls, fix=fix)


def above_limits(
    resolved: ResolvedModel, title: str, limits: VersionLimits, *, name_releases: bool = False
) -> Iterator[Finding]:
    model = resolved.source.model

    def newer(limit: str, version: int) -> str:
        release = next((name for name, each in RELEASES.items() if getattr(each, limit) >= version), None)
        return f" Or use ONNX Runtime {release} or later." if release and name_releases else ""

    if model.ir_version > limits.ir:
        yield found(
            "target-ir",
            f"The model's IR version is {model.ir_version}, and {title} reads up to {limits.ir}.",
            fix=f"Set ir_version to {limits.ir}, which is enough unless the model uses newer types or "
            f"features.{newer('ir', model.ir_version)}",
        )
    if (ml_opset := model.opsets.get(ML, 0)) > limits.ml_opset:
        yield found(
            "target-opset",
            f"The model's {ML} opset is {ml_opset}, and {title} reads up to {limits.ml_opset}.",
            fix=f"Export it at {ML} opset {limits.ml_opset}.{newer('ml_opset', ml_opset)}",
        )
    if (opset := model.opsets.get("", 0)) > limits.opset:
        needs = [need for need in resolved.lowest.needs if need.opset > limits.opset and need.is_certain]
        start = "Replace the nodes that need more, then export" if needs else "Export"
        yield found(
            "target-opset",
            f"The model's opset is {opset}, and {title} reads up to {limits.opset}.",
            fix=f"{start} it at opset {limits.opset}, or convert it with viewer edit --opset {limits.opset}."
            + newer("opset", opset),
            convert_to=None if needs else limits.opset,
        )
        for instance, needed, reason in needs:
            yield blame("target-version", f"{instance.operator} needs opset {needed}: {reason}.", instance)


def by_release(resolved: ResolvedModel, target: Target) -> Outcome:
    """Judges a model against a release of ONNX Runtime that is not installed."""
    advice = "Install it and use the target onnxruntime for a real load."
    if (limits := limits_of(target.release)) is None:
        first, *_, last = RELEASES
        return Outcome("unknown", f"The version limits are known for {first} to {last} only. {advice}")
    findings = list(above_limits(resolved, target.title, limits, name_releases=True))
    for instance in resolved.instances:
        domain = instance.node.domain
        if domain and not instance.node.function and not _RUNTIME_DOMAINS.fullmatch(domain):
            message = f"{target.title} has no operator {quoted(instance.operator)}."
            findings.append(blame("target-operator", message, instance))
    highest = f"opset {limits.opset}, ai.onnx.ml {limits.ml_opset} and IR {limits.ir}"
    if findings:
        return Outcome("no", f"This release reads up to {highest}.", findings)
    if resolved.source.model.opsets.get("", LOWEST_PROMISED_OPSET) < LOWEST_PROMISED_OPSET:
        return Outcome(
            "unknown", f"ONNX Runtime promises nothing below opset {LOWEST_PROMISED_OPSET}. {advice}"
        )
    return Outcome(
        "unknown",
        f"The model is within this release's version limits: {highest}. "
        f"Whether the release has a kernel for each node is not known. {advice}",
    )


def by_description(resolved: ResolvedModel, target: Target) -> Outcome:
    """Judges a model against a target file."""
    if findings := list(_outside_description(resolved, target)):
        return Outcome("no", "The model is outside what the target file allows.", findings)
    if target.limits:
        return Outcome(
            "unknown",
            "No node is known to break a limit of the target file. That does not show that it runs.",
        )
    if target.operators is None:
        return Outcome("unknown", "The versions fit, but the target file lists no operators.")
    return Outcome(
        "unknown",
        "Every operator is listed in the target file. That does not show that the target takes their "
        "types, attributes and sizes.",
    )


def _outside_description(resolved: ResolvedModel, target: Target) -> Iterator[Finding]:
    model, instances = resolved.source.model, resolved.instances
    opset = model.opsets.get("")
    limits = VersionLimits(
        target.max_opset or opset or 0, model.opsets.get(ML, 0), target.max_ir or model.ir_version
    )
    yield from above_limits(resolved, target.title, limits)
    if opset is not None and target.min_opset and opset < target.min_opset:
        yield found(
            "target-opset",
            f"The model's opset is {opset}, and {target.title} reads {target.min_opset} and above.",
            fix=f"Export it at opset {target.min_opset}, or use viewer edit --opset {target.min_opset}.",
            convert_to=target.min_opset,
        )
    if target.is_device:  # The nodes that a device does not take fall back to the CPU.
        return
    yield from _outside_limits(instances, target)
    if (listed := target.operators) is None:
        return
    by_lower_case = {name.lower(): name for name in listed}
    as_a_whole = {each.node for each in instances if each.node.function and each.operator in listed}
    for instance in instances:
        node, operator = instance.node, instance.operator
        # A Constant only stores a weight, and a call is judged by its function's nodes.
        is_fine = operator in listed or operator == "Constant" or node.function
        if not is_fine and as_a_whole.isdisjoint(instance.calls):
            near = by_lower_case.get(operator.lower()) or by_lower_case.get(node.op_type.lower())
            hint = f" It lists {quoted(near)}, but case and domain count." if near else ""
            yield blame(
                "target-operator", f"{target.title} does not list {quoted(operator)}.{hint}", instance
            )


def _outside_limits(instances: list[ResolvedInstance], target: Target) -> Iterator[Finding]:
    if not target.limits:
        return
    folding, listed = Folding(instances), target.operators
    as_a_whole = {each.node for each in instances if each.node.function and each.operator in (listed or ())}
    for each in instances:
        is_judged = each.operator in listed if listed is not None else not each.node.function
        if not is_judged or (each.node, each.calls) in folding.folded or as_a_whole.intersection(each.calls):
            continue
        if reason := violation(each, target, partial(folding.is_constant, calls=each.calls)):
            yield blame("target-type" if reason.kind == "type" else "target-limit", reason.message, each)
