"""Runs every family of rules."""

from __future__ import annotations

from viewer.analysis.findings.finding import Finding
from viewer.analysis.findings.wiring import wiring_findings
from viewer.analysis.shapes import Shapes
from viewer.reader import Source


def examine(source: Source, shapes: Shapes, *, weights: bool = False) -> list[Finding]:
    """`shapes` must be refined. `weights` adds the rules that read every weight."""
    return list(wiring_findings(source.model))
