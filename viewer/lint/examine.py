"""Runs all the rules on a model."""

from __future__ import annotations

from viewer.formats.onnx import Source
from viewer.formats.onnx.lone import WRAPPER_NOTE
from viewer.ir.collector import collector_paused
from viewer.lint.batch_norm import batch_norm_findings
from viewer.lint.checker import checker_findings, full_check_findings
from viewer.lint.conflicts import conflict_findings, stale_findings
from viewer.lint.dynamic_dims import falsely_dynamic_findings, unsolvable
from viewer.lint.external import external_findings
from viewer.lint.finding import Finding
from viewer.lint.misfits import survey
from viewer.lint.numbers import number_findings
from viewer.lint.operators import operator_findings
from viewer.lint.stored import default_findings, reference_findings, stored_findings
from viewer.lint.waste.describe import waste_findings
from viewer.lint.wiring import wiring_findings
from viewer.shapes import Shapes

_WHOLE_MODEL_RULES = ("invalid-model", "missing-opset")
"""These rules do not apply to a file that holds only a tensor or a graph."""
_CHECKER_WARNINGS = frozenset(
    {"duplicate-value", "invalid-model", "ir-version", "opset-mismatch", "opset-too-old", "unsorted-nodes"}
)
"""The warnings that explain a refusal by onnx.checker."""


def examine(
    source: Source, shapes: Shapes, *, tried: Shapes | None = None, weights: bool = False
) -> list[Finding]:
    """Return all findings. `shapes` are the fully inferred shapes without shape overrides.

    If `tried` is given, it holds the shapes with overrides, and conflicts are looked for there. `weights`
    adds the rules that read every weight.
    """
    model = source.model
    with collector_paused():
        own = survey(source, shapes)
        misfits = own.misfits
        if tried is not None and tried is not shapes:
            # Shape overrides are often meant for only one branch, as with a merged decoder's cache.
            misfits = [each for each in misfits if not each.is_certain]
            misfits += [each for each in survey(source, tried).misfits if each.is_certain]
        misfits = [*unsolvable(source, shapes, own.needs), *misfits]
        conflicts = list(conflict_findings(model, tried or shapes, misfits))
        failing = {each.nodes for each in conflicts}
        findings = [
            *wiring_findings(model),
            *operator_findings(model),
            *checker_findings(source),
            *stored_findings(source),
            *conflicts,
            *(each for each in falsely_dynamic_findings(own.needs) if each.nodes not in failing),
            *stale_findings(model, shapes),
        ]
        if model.doc.endswith(WRAPPER_NOTE):
            findings = [each for each in findings if each.rule not in _WHOLE_MODEL_RULES]
        elif not any(map(_explains_refusal, findings)):
            is_stale = any(each.rule == "stale-shape" for each in findings)
            refusals = list(full_check_findings(source, with_shapes=not is_stale))
            reported = {each.nodes for each in refusals if each.nodes}
            findings = [
                each for each in findings if each.rule != "shape-conflict" or each.nodes not in reported
            ]
            findings += refusals
        # Only ONNX Runtime objects to these, so they cannot explain why onnx.checker rejects a model.
        findings += [*external_findings(source), *reference_findings(source), *default_findings(model)]
        findings += [*waste_findings(source, shapes, weights=weights), *batch_norm_findings(source)]
    if weights:
        findings += number_findings(source)
    return findings


def _explains_refusal(finding: Finding) -> bool:
    is_in_standard_domain = finding.rule == "custom-operator" and not finding.nodes[0].domain
    is_rejected = finding.severity == "warning" and (
        finding.rule in _CHECKER_WARNINGS or is_in_standard_domain
    )
    return finding.severity == "error" or is_rejected
