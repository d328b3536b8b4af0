"""Formats a report of findings for the terminal."""

from __future__ import annotations

import textwrap
from itertools import groupby
from typing import Any

from viewer.ir.text import bytes_text, counted
from viewer.lint.report import Report
from viewer.terminal import terminal_text

_WIDTH = 100
_FEW = 4
_LONGEST_NAME = 90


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
