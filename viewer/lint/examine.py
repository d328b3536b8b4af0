"""Runs every family of rules."""

from __future__ import annotations

from viewer.formats.onnx import Source
from viewer.formats.onnx.lone import MADE_UP
from viewer.ir.collector import collector_paused
from viewer.lint.checker import checker_findings
from viewer.lint.conflicts import conflict_findings, stale_findings
from viewer.lint.defaults import default_findings
from viewer.lint.external import external_findings
from viewer.lint.finding import Finding
from viewer.lint.misfits import survey
from viewer.lint.numbers import number_findings
from viewer.lint.operators import operator_findings
from viewer.lint.pinned import pinned_findings
from viewer.lint.stored import reference_findings, stored_findings
from viewer.lint.unsolvable import unsolvable
from viewer.lint.waste.describe import waste_findings
from viewer.lint.whole import last_resort
from viewer.lint.wiring import wiring_findings
from viewer.shapes import Shapes

_OF_A_WHOLE_MODEL = ("invalid-model", "missing-opset")
"""A file with a lone tensor or graph is not to blame for these."""
_CHECKER_MINDS = frozenset(
    {"duplicate-value", "invalid-model", "ir-version", "opset-mismatch", "opset-too-old", "unsorted-nodes"}
)
"""The warnings that explain a refusal by onnx.checker."""


def examine(
    source: Source, shapes: Shapes, *, tried: Shapes | None = None, weights: bool = False
) -> list[Finding]:
    """`shapes` are refined, at the model's own sizes; conflicts are looked for in `tried`, if given.

    `weights` adds the rules that read every weight.
    """
    model = source.model
    with collector_paused():
        own = survey(source, shapes)
        misfits = own.misfits
        if tried is not None and tried is not shapes:
            # Tried sizes are often meant for one branch alone, as with a merged decoder's cache.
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
            *(each for each in pinned_findings(own.needs) if each.nodes not in failing),
            *stale_findings(model, shapes),
        ]
        if model.doc.endswith(MADE_UP):
            findings = [each for each in findings if each.rule not in _OF_A_WHOLE_MODEL]
        elif not any(map(_explains_refusal, findings)):
            is_stale = any(each.rule == "stale-shape" for each in findings)
            refusals = list(last_resort(source, with_shapes=not is_stale))
            told = {each.nodes for each in refusals if each.nodes}
            findings = [each for each in findings if each.rule != "shape-conflict" or each.nodes not in told]
            findings += refusals
        # ONNX Runtime minds these and onnx's checker does not, so they explain no refusal.
        findings += [*external_findings(source), *reference_findings(source), *default_findings(model)]
        findings += waste_findings(source, shapes)
    if weights:
        findings += number_findings(source)
    return findings


def _explains_refusal(finding: Finding) -> bool:
    is_squatter = finding.rule == "custom-operator" and not finding.nodes[0].domain
    is_minded = finding.severity == "warning" and (finding.rule in _CHECKER_MINDS or is_squatter)
    return finding.severity == "error" or is_minded
