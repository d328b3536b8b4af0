"""Checks a model against documented limits: the version limits of a release, or a target file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from viewer.ir import Model
from viewer.lint.finding import Finding, found, quoted
from viewer.targets.instances import ResolvedInstance
from viewer.targets.lowest import Lowest
from viewer.targets.releases import VersionLimits, first_release_with
from viewer.targets.target import Target

ML = "ai.onnx.ml"
_RUNTIME_DOMAINS = re.compile(
    r"ai\.onnx\.(ml|training|preview.*)|com\.microsoft(?!\.extensions).*|com\.ms\..*|org\.pytorch\.aten"
)
"""The domains in which some build of ONNX Runtime has operators without a custom library."""


def blame(rule: str, message: str, instance: ResolvedInstance, fix: str = "") -> Finding:
    return found(rule, message, instance.node, calls=instance.calls, fix=fix)


def above_limits(
    model: Model, lowest: Lowest, title: str, limits: VersionLimits, *, name_releases: bool
) -> Iterator[Finding]:
    def newer(limit: str, version: int) -> str:
        release = first_release_with(limit, version) if name_releases else None
        return f" Or use ONNX Runtime {release} or later." if release else ""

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
        needs = [need for need in lowest.needs if need.opset > limits.opset and need.is_certain]
        start = "Replace the nodes that need more, then export" if needs else "Export"
        yield Finding(
            "target-opset",
            "error",
            f"The model's opset is {opset}, and {title} reads up to {limits.opset}.",
            f"{start} it at opset {limits.opset}, or convert it with viewer edit --opset {limits.opset}."
            + newer("opset", opset),
            convert_to=None if needs else limits.opset,
        )
        for instance, needed, reason in needs:
            yield blame("target-version", f"{instance.operator} needs opset {needed}: {reason}.", instance)


def foreign_to_onnxruntime(instances: list[ResolvedInstance], title: str) -> Iterator[Finding]:
    for instance in instances:
        domain = instance.node.domain
        if domain and not instance.node.function and not _RUNTIME_DOMAINS.fullmatch(domain):
            yield blame("target-operator", f"{title} has no operator {quoted(instance.operator)}.", instance)


def outside_description(
    model: Model, instances: list[ResolvedInstance], lowest: Lowest, target: Target
) -> Iterator[Finding]:
    opset = model.opsets.get("")
    limits = VersionLimits(
        target.max_opset or opset or 0, model.opsets.get(ML, 0), target.max_ir or model.ir_version
    )
    yield from above_limits(model, lowest, target.title, limits, name_releases=False)
    if opset is not None and target.min_opset and opset < target.min_opset:
        yield Finding(
            "target-opset",
            "error",
            f"The model's opset is {opset}, and {target.title} reads {target.min_opset} and above.",
            f"Export it at opset {target.min_opset}, or use viewer edit --opset {target.min_opset}.",
            convert_to=target.min_opset,
        )
    if (listed := target.operators) is None:
        return
    by_lower_case = {name.lower(): name for name in listed}
    as_a_whole = {
        instance.node for instance in instances if instance.node.function and instance.operator in listed
    }
    for instance in instances:
        # A Constant only stores a weight, and a call is judged by its function's nodes.
        is_fine = instance.operator in listed or instance.operator == "Constant" or instance.node.function
        if not is_fine and as_a_whole.isdisjoint(instance.calls):
            near = by_lower_case.get(instance.operator.lower()) or by_lower_case.get(
                instance.node.op_type.lower()
            )
            hint = f" It lists {quoted(near)}, but case and domain count." if near else ""
            yield blame(
                "target-operator",
                f"{target.title} does not list {quoted(instance.operator)}.{hint}",
                instance,
            )
