"""The text report of `viewer precision`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from viewer.export.info_text import table_text
from viewer.ir.text import counted

if TYPE_CHECKING:
    from viewer.precision.records import PrecisionReport

_TOP = 10


def precision_text(report: PrecisionReport, everything: bool) -> str:
    def table(titles: tuple[str, ...], rows: Sequence[tuple[str, ...]], sides: str) -> str:
        shown = rows if everything else rows[:_TOP]
        rest = f"\n  and {len(rows) - len(shown):,} more (--all)" if len(rows) > len(shown) else ""
        return table_text(titles, shown, sides) + rest

    overflow = [(e.name, e.kind, f"{e.largest:.4g}", f"{e.overflowing:,}") for e in report.overflow]
    vanish = [(e.name, e.kind, f"{e.vanishing / e.nonzero:.0%}") for e in report.vanish]
    layers = [
        (e.name, e.op_type, "?" if e.error is None else f"{e.error:.3g}", "kept" * (e.name in report.exclude))
        for e in report.layers
    ]
    unknown = [f"{each.name}: {each.note}" for each in report.layers if each.error is None]
    mean = report.check.mean_error
    samples = f"That is the worst of {counted(report.samples, 'sample')}. The mean is {mean or 0:.3g}."
    parts = [
        report.verdict + (f"\n{samples}" if report.samples > 1 and mean is not None else ""),
        "Nothing in the main graph overflows." if report.to == "float16" and not overflow else "",
        table((f"Overflow ({len(overflow):,})", "Kind", "Largest", "Elements"), overflow, "<<>>"),
        table((f"Vanish ({len(vanish):,})", "Kind", "Become zero"), vanish, "<<>"),
        table(("Layers, worst first", "Operator", "Error", ""), layers, "<<><"),
        "\n".join(unknown if everything else unknown[:3]),
        f"--json has the list as `exclude`, for:\n  {report.conversion}" if report.exclude else "",
        "\n".join(report.notes),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
