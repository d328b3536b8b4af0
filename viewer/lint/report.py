"""Merges and sorts findings into the report for the page and for `viewer check`, as JSON and as text."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from viewer.ir import Keys, Node
from viewer.ir.text import bytes_text, counted
from viewer.lint.finding import SEVERITIES, Finding
from viewer.lint.rules import RULES
from viewer.terminal import terminal_text

Report = dict[str, Any]

_WIDTH = 100
_FEW = 4
_LONGEST_NAME = 90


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


def report_text(report: Report, *, everything: bool = False) -> str:
    """Format a report. Unless `everything` is set, show only the first few findings and places of a rule."""
    lines: list[str] = []
    most = None if everything else _FEW
    is_cut = False
    for (severity, rule), group in groupby(report["findings"], lambda each: (each["severity"], each["rule"])):
        entries = list(group)
        cost = sum(entry["bytes"] or 0 for entry in entries)
        lines.append(f"{severity}: {entries[0]['title']}{f', {bytes_text(cost)}' if cost else ''} [{rule}]")
        for entry in entries[:most]:
            places = _places(entry)
            lines += _wrapped(entry["message"])
            lines += [f"    at {place}" for place in places[:most]]
            if left := len(places) - len(places[:most]):
                lines.append(f"    and {left:,} more")
                is_cut = True
        if left := len(entries) - len(entries[:most]):
            lines.append(f"  And {left:,} more of this kind.")
            is_cut = True
        for fix in dict.fromkeys(entry["fix"] for entry in entries[:most] if entry["fix"]):
            lines += _wrapped(f"Fix: {fix}")
        lines.append("")
    totals = ", ".join(counted(count, severity) for severity, count in report["counts"].items())
    lines.append(f"{totals}." if report["findings"] else "No findings.")
    if is_cut:
        lines[-1] += " Add --all to list every one."
    if not report.get("weights_read", True):
        lines.append("The weights were not searched for NaN, infinity or float16 overflow: add --weights.")
    return "\n".join(lines)


def _places(entry: dict[str, Any]) -> list[str]:
    nodes = [f"{_short(node['name']) or node['id']} ({_short(node['op_type'])})" for node in entry["nodes"]]
    return nodes or [_short(value["name"]) or value["id"] for value in entry["values"]]


def _short(name: str) -> str:
    return terminal_text(name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :])


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(
        terminal_text(text),
        _WIDTH,
        initial_indent="  ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
