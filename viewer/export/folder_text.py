"""The table that `viewer info` prints for a folder of several models."""

from typing import Any

from viewer.export.info_text import table_text
from viewer.ir.text import bytes_text, count_text

_TITLES = ("Model", "Size", "Nodes", "Parameters", "MACs", "Inputs", "Outputs")


def folder_text(summaries: list[dict[str, Any]]) -> str:
    """Write one row for each summary, as `viewer info --json` gives them."""
    rows = [_row(each) for each in summaries]
    notes = [
        f"{each['path']} lacks its data files, so its size leaves them out."
        for each in summaries
        if each["missing_files"]
    ]
    if any(_assumed_macs(each) is not None for each in summaries):
        notes.append("* At assumed input sizes.")
    return "\n".join(
        [table_text(_TITLES, rows, "<>>>>>>"), "", *notes, "Name one model to see all its figures."]
    )


def _row(summary: dict[str, Any]) -> tuple[str, ...]:
    macs, assumed = summary["macs"], _assumed_macs(summary)
    path = summary["path"]
    return (
        path if len(path) <= 60 else f"...{path[-57:]}",
        bytes_text(int(summary["overview"]["total_bytes"])),
        f"{summary['nodes']:,}",
        count_text(int(summary["parameters"])),
        count_text(int(macs))
        if macs is not None
        else "unknown"
        if assumed is None
        else f"*{count_text(assumed)}",
        str(len(summary["inputs"])),
        str(len(summary["outputs"])),
    )


def _assumed_macs(summary: dict[str, Any]) -> int | None:
    macs = (summary.get("assumed") or {}).get("macs")
    return None if macs is None or summary["macs"] is not None else int(macs)
