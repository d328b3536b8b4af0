"""The rule that a model runs on a target, and the number of its partitions there."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from viewer.gating.findings import finding_text
from viewer.gating.limits import exact
from viewer.gating.records import Figure, Measure, RuleResult
from viewer.lint.finding import Finding

Answer = Mapping[str, Any]
"""The fields that a target adds to the report of `viewer check`."""

_HOW_TO_ALLOW = "To rely on estimates, set allow_estimates to true."


def runs_on(name: str, findings: Sequence[Finding], answer: Answer, *, allow_estimates: bool) -> RuleResult:
    rule, target, split = f"targets.{name}", answer["target"], answer.get("partitions")
    message = f"{target['title']}: {target['summary']}"
    if target["verdict"] == "no":
        return RuleResult(rule, "fail", message, [finding_text(e) for e in findings if e.severity == "error"])
    is_list = target["toml"] is not None and not tomllib.loads(target["toml"]).get("device")
    is_estimate = split["estimate"] if split else is_list
    is_judged = allow_estimates if is_estimate else target["verdict"] in ("yes", "partly")
    if split and split["nodes"] and not split["nodes_on_device"]:
        message = f"{target['title']}: every node falls back to the CPU{', by an estimate' * is_estimate}."
        is_certain = allow_estimates or not is_estimate
        return RuleResult(rule, "fail" if is_certain else "unknown", message)
    if is_judged and split and split["macs_on_device"] == 0 and split["macs"] != 0:
        message = f"{target['title']}: no MACs run on the device{', by an estimate' * is_estimate}."
        return RuleResult(rule, "fail" if split["macs"] else "unknown", message)
    if is_judged:
        return RuleResult(rule, "pass", message)
    return RuleResult(
        rule, "unknown", message, [_HOW_TO_ALLOW] * is_estimate + list(map(finding_text, findings))
    )


def partitions_measure(name: str, old: Answer | None, new: Answer, *, allow_estimates: bool) -> Measure:
    def figure(answer: Answer) -> Figure:
        if not (split := answer.get("partitions")):
            return Figure(None, problem="The target reported no partitions.")
        if split["nodes"] and not split["nodes_on_device"]:  # Zero partitions would be within every limit.
            return Figure(None, problem="No node runs on the device.")
        if split["estimate"] and not allow_estimates:
            return Figure(None, problem=f"The estimate is {split['count']:,}. {_HOW_TO_ALLOW}")
        return exact(split["count"])

    is_estimate = any((each.get("partitions") or {}).get("estimate") for each in (old or {}, new))
    title = f"Partitions on {name}{' (estimate)' * is_estimate}"
    return Measure("partitions", title, None if old is None else figure(old), figure(new))
