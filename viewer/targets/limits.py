"""Judges by what is written down: a release's ceilings, or a target file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from viewer.ir import Model
from viewer.lint.finding import Finding, found, quoted
from viewer.targets.lowest import Lowest
from viewer.targets.releases import VersionLimits, first_release_with
from viewer.targets.sites import Site
from viewer.targets.target import Target

ML = "ai.onnx.ml"
_RUNTIME_DOMAINS = re.compile(
    r"ai\.onnx\.(ml|training|preview.*)|com\.microsoft(?!\.extensions).*|com\.ms\..*|org\.pytorch\.aten"
)
"""Those in which some build of ONNX Runtime has operators without a library of the user's."""


def blame(rule: str, message: str, site: Site, fix: str = "") -> Finding:
    return found(rule, message, site.node, calls=site.calls, fix=fix)


def above_ceilings(
    model: Model, lowest: Lowest, title: str, ceilings: VersionLimits, *, name_releases: bool
) -> Iterator[Finding]:
    def newer(ceiling: str, version: int) -> str:
        release = first_release_with(ceiling, version) if name_releases else None
        return f" Or use ONNX Runtime {release} or later." if release else ""

    if model.ir_version > ceilings.ir:
        yield found(
            "target-ir",
            f"The model's IR version is {model.ir_version}, and {title} reads up to {ceilings.ir}.",
            fix=f"Set ir_version to {ceilings.ir}, which is enough unless the model uses newer types or "
            f"features.{newer('ir', model.ir_version)}",
        )
    if (ml_opset := model.opsets.get(ML, 0)) > ceilings.ml_opset:
        yield found(
            "target-opset",
            f"The model's {ML} opset is {ml_opset}, and {title} reads up to {ceilings.ml_opset}.",
            fix=f"Export it at {ML} opset {ceilings.ml_opset}.{newer('ml_opset', ml_opset)}",
        )
    if (opset := model.opsets.get("", 0)) > ceilings.opset:
        needs = [need for need in lowest.needs if need.opset > ceilings.opset and need.is_certain]
        start = "Replace the nodes that need more, then export" if needs else "Export"
        yield Finding(
            "target-opset",
            "error",
            f"The model's opset is {opset}, and {title} reads up to {ceilings.opset}.",
            f"{start} it at opset {ceilings.opset}, or convert it with viewer edit --opset {ceilings.opset}."
            + newer("opset", opset),
            convert_to=None if needs else ceilings.opset,
        )
        for site, needed, reason in needs:
            yield blame("target-version", f"{site.operator} needs opset {needed}: {reason}.", site)


def foreign_to_onnxruntime(sites: list[Site], title: str) -> Iterator[Finding]:
    for site in sites:
        domain = site.node.domain
        if domain and not site.node.function and not _RUNTIME_DOMAINS.fullmatch(domain):
            yield blame("target-operator", f"{title} has no operator {quoted(site.operator)}.", site)


def outside_description(model: Model, sites: list[Site], lowest: Lowest, target: Target) -> Iterator[Finding]:
    opset = model.opsets.get("")
    ceilings = VersionLimits(
        target.max_opset or opset or 0, model.opsets.get(ML, 0), target.max_ir or model.ir_version
    )
    yield from above_ceilings(model, lowest, target.title, ceilings, name_releases=False)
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
    as_a_whole = {site.node for site in sites if site.node.function and site.operator in listed}
    for site in sites:
        # A Constant is a weight by another name, and a call is judged by its function's nodes.
        is_fine = site.operator in listed or site.operator == "Constant" or site.node.function
        if not is_fine and as_a_whole.isdisjoint(site.calls):
            near = by_lower_case.get(site.operator.lower()) or by_lower_case.get(site.node.op_type.lower())
            hint = f" It lists {quoted(near)}, but case and domain count." if near else ""
            yield blame(
                "target-operator", f"{target.title} does not list {quoted(site.operator)}.{hint}", site
            )
