"""Merges and sorts findings into the report that `viewer check --json` and the page receive."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from viewer.ir import Keys, Node
from viewer.lint.finding import SEVERITIES, Finding
from viewer.lint.rules import RULES

Report = dict[str, Any]


def report(findings: Iterable[Finding], keys: Keys) -> Report:
    alike: dict[tuple[str, str, str, str], list[Finding]] = {}
    for each in findings:
        alike.setdefault((each.severity, each.rule, each.message, each.fix), []).append(each)
    ranks = {rule: rank for rank, rule in enumerate(RULES)}
    entries = [_entry(group, keys) for group in alike.values()]
    entries.sort(key=lambda e: (SEVERITIES.index(e["severity"]), ranks.get(e["rule"], -1), e["rule"]))
    counts = {severity: sum(entry["severity"] == severity for entry in entries) for severity in SEVERITIES}
    return {"counts": counts, "findings": entries}


def _entry(group: list[Finding], keys: Keys) -> dict[str, Any]:
    first, rule = group[0], RULES.get(group[0].rule)
    nodes = {keys.of(node, each.calls): node for each in group for node in each.nodes}
    values = {keys.of(value, each.calls): value for each in group for value in each.values}
    costs = [each.bytes for each in group if each.bytes is not None]
    return {
        "rule": first.rule,
        "title": rule.title if rule else first.rule,
        "severity": first.severity,
        "message": first.message,
        "fix": first.fix or (rule.fix if rule else ""),
        "nodes": [node_entry(node, key) for key, node in nodes.items()],
        "values": [{"id": value.id, "name": value.name, "key": key} for key, value in values.items()],
        "keys": list(nodes or values),
        "bytes": sum(costs) if costs else None,
    }


def node_entry(node: Node, key: str) -> dict[str, str]:
    return {"id": node.id, "name": node.name, "op_type": node.op_type, "key": key}
