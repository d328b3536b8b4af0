"""The tables and names that the parts of a run's text report share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from viewer.run.records import (
    PartLink,
)

FEW = 12


def place_text(place: PartLink) -> str:
    return f"{place.name} ({place.op_type})" if place.name and place.op_type else place.name or place.op_type


def table_lines(rows: Sequence[tuple[str, ...]], everything: bool, at_least: int = 0) -> Iterator[str]:
    shown = rows if everything else rows[: max(FEW, at_least)]
    widths = [min(max(map(len, column)), 60) for column in zip_longest(*shown, fillvalue="")]
    for row in shown:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(shown) < len(rows):
        yield f"  and {len(rows) - len(shown):,} more"
