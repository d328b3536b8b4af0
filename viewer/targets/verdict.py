"""The verdict on whether a model will run on a target, and its JSON and text forms."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from viewer.ir import Keys
from viewer.ir.text import counted
from viewer.lint.finding import Finding
from viewer.lint.report import node_entry
from viewer.targets.devices.partitions import Partitions
from viewer.targets.devices.text import partitions_text
from viewer.targets.instances import ResolvedInstance
from viewer.targets.lowest import FLOOR, Lowest
from viewer.terminal import terminal_text

Answer = Literal["yes", "no", "unknown", "partly", "cpu"]
"""Only a device answers "partly", or "cpu" if it takes no node."""

_WIDTH = 100
_FEW = 6


class Outcome(NamedTuple):
    """What one way of judging shows, before the model's general findings are considered."""

    verdict: Answer
    summary: str
    findings: Sequence[Finding] = ()
    has_loaded: bool = False
    suspects: Sequence[ResolvedInstance] = ()
    """If a run failed, one of these nodes did. There are several when nodes have no names."""


@dataclass(frozen=True)
class Verdict:
    title: str
    """The target, with its version."""
    verdict: Answer
    summary: str
    findings: list[Finding]
    """The findings. Those that are errors prevent the model from running on the target."""
    lowest: Lowest

    def with_others(self, others: list[Finding]) -> list[Finding]:
        """Adds the model's general findings to the verdict's own.

        Only findings that stop the target remain errors.
        """
        own = set(map(_as_warning, self.findings))
        return self.findings + [each for each in map(_as_warning, others) if each not in own]


def _as_warning(finding: Finding) -> Finding:
    return replace(finding, severity="warning") if finding.severity == "error" else finding


def lowest_report(lowest: Lowest, keys: Keys) -> dict[str, Any]:
    """Builds the JSON report on the lowest opset. The operators that need the highest opset come first."""
    alike: dict[tuple[int, str, str], list[dict[str, str]]] = {}
    for instance, opset, reason in lowest.needs:
        entry = node_entry(instance.node, keys.of(instance.node, instance.calls))
        alike.setdefault((-opset, instance.operator, reason), []).append(entry)
    operators = [
        {"op_type": op_type, "opset": -negated, "reason": reason, "nodes": nodes}
        for (negated, op_type, reason), nodes in sorted(alike.items())
    ]
    unknown = sorted({instance.operator for instance in lowest.unknown})
    return {
        "declared": lowest.declared,
        "opset": lowest.opset,
        "summary": _lowest_summary(lowest, unknown),
        "operators": operators,
        "unknown": unknown,
    }


def _lowest_summary(lowest: Lowest, unknown: list[str]) -> str:
    if lowest.declared is None:
        return "The model names no standard opset."
    start = f"The model is at opset {lowest.declared}"
    if lowest.opset is None:
        names = ", ".join(unknown[:_FEW]) + (" and others" if len(unknown) > _FEW else "")
        return f"{start}. Its lowest is unknown: the installed onnx does not define {names} there."
    if lowest.opset >= lowest.declared:
        return (
            f"{start}." if lowest.declared <= FLOOR else f"{start}, and these operators prevent a lower one:"
        )
    return f"{start}, and could be written in opset {lowest.opset}."


def verdict_text(
    target: dict[str, Any],
    lowest: dict[str, Any],
    partitions: Partitions | None = None,
    *,
    everything: bool = False,
) -> str:
    word = "Only on the CPU" if target["verdict"] == "cpu" else target["verdict"].capitalize()
    blocks = [_filled([f"Will it run on {target['title']}? {word}.", target["summary"]])]
    blocks += [partitions_text(partitions, everything=everything)] if partitions else []
    lines = [lowest["summary"]]
    shown = lowest["operators"][: None if everything else _FEW]
    for each in shown:
        nodes = counted(len(each["nodes"]), "node")
        lines.append(f"  {each['op_type']} {each['opset']}: {each['reason']} ({nodes})")
    if left := len(lowest["operators"]) - len(shown):
        lines.append(f"  And {left} more, at opset {lowest['operators'][len(shown)]['opset']} or below.")
    return "\n\n".join([*blocks, _filled(lines)])


def _filled(lines: list[str]) -> str:
    return "\n".join(textwrap.fill(terminal_text(line), _WIDTH) for line in lines)
