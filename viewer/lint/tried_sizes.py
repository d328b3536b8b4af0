"""Gives a conflict that only the tried sizes cause the nearest sizes that work, as its fix."""

from __future__ import annotations

from dataclasses import replace

from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.lint.finding import Finding
from viewer.size_rules.rules import size_advice


def with_size_advice(findings: list[Finding], source: Source, sizes: Sizes) -> list[Finding]:
    conflicts = {each for each in findings if each.rule == "shape-conflict" and each.severity == "error"}
    if not (conflicts and (advice := size_advice(source, sizes, has_failed=True))):
        return findings
    return [replace(each, fix=advice) if each in conflicts else each for each in findings]
