"""The verdict on a device target, and the report on its partitions as text."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from typing import Literal

from viewer.ir.text import bytes_text, counted, list_text
from viewer.targets.devices.partitions import Fallback, Partitions
from viewer.terminal import terminal_text

_WIDTH = 100
_FEW_REASONS = 8
_FEW_NODES = 3


def device_verdict(report: Partitions) -> tuple[Literal["yes", "partly", "cpu", "unknown"], str]:
    """Returns the verdict and its summary. An estimate proves nothing, so its verdict is unknown."""
    placed, nodes = report["nodes_on_device"], report["nodes"]
    split = f"{placed:,} of {counted(nodes, 'node')}, in {counted(report['count'], 'partition')}"
    if report["estimate"]:
        return "unknown", f"This is an estimate: the device would take {split}."
    if not report["count"]:
        return "cpu", "The provider takes no node, so the whole model runs on the CPU."
    if placed < nodes or report["count"] > 1:
        return "partly", f"The provider takes {split}. The rest runs on the CPU."
    return "yes", "The provider takes every node, in 1 partition. The model was not run."


def partitions_text(report: Partitions, *, everything: bool = False) -> str:
    crossing = report["crossing_bytes"]
    macs = "none in the model" if report["macs"] == 0 else _share(report["mac_share"])
    lines = [
        f"{'Estimated from' if report['estimate'] else 'Placed by'} {report['source']}",
        f"  Partitions           {report['count']:,}",
        f"  Nodes on the device  {report['nodes_on_device']:,} of {report['nodes']:,}"
        + (f" ({_share(report['node_share'])})" if report["nodes"] else ""),
        f"  MACs on the device   {macs}",
        f"  Bytes that cross     {'unknown' if crossing is None else bytes_text(crossing)}",
        *_fallback_lines(report["fallback"], everything),
    ]
    lines = [_wrapped(line) for line in lines]
    lines += ["", "Fixes, by what they gain:"] if report["fixes"] else []
    for rank, fix in enumerate(report["fixes"], 1):
        lines.append(_wrapped(f"  {rank}. {fix['summary']}"))
        lines += [f"     {terminal_text(fix['command'])}"] if fix["command"] else []
    return "\n".join(lines + ([""] if report["notes"] else []) + list(map(_wrapped, report["notes"])))


def _fallback_lines(fallback: list[Fallback], everything: bool) -> list[str]:
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in fallback:
        kind = each["reason"] + (", derived" if each["origin"] == "derived" else "")
        alike[kind, each["message"]].append(f"{each['name'] or each['key']} ({each['op_type']})")
    groups = sorted(alike.items(), key=lambda item: -len(item[1]))
    lines = ["", "On the CPU:"] if groups else []
    for (kind, message), names in groups[: None if everything else _FEW_REASONS]:
        lines.append(f"  {counted(len(names), 'node')} ({kind}): {message}")
        lines += [f"    {name}" for name in (names if everything else [list_text(names, _FEW_NODES)])]
    if not everything and len(groups) > _FEW_REASONS:
        lines.append(f"  And {counted(len(groups) - _FEW_REASONS, 'more reason')}. --all lists them.")
    return lines


def _share(share: float | None) -> str:
    if share is None:
        return "unknown"
    # Rounding must not turn a part into all or nothing.
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()))
    indent += "  " if len(indent) == 2 else ""
    return textwrap.fill(terminal_text(line), _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
