"""The size of a box and of a stub."""

from __future__ import annotations

from viewer.diagram.fit import columns, pixels
from viewer.diagram.scene import (
    HEADER_HEIGHT,
    PICKER_WIDTH,
    ROW_HEIGHT,
    ROW_SIZE,
    ROWS_PADDING,
    TEXT_INSET,
    TITLE_SIZE,
    TOGGLE_WIDTH,
)
from viewer.diagram.unit import LayoutNode

STUB_HEIGHT, STUB_RUN, STUB_COLUMNS = 16, 18, 16
STUB_WIDTH = pixels(STUB_COLUMNS, ROW_SIZE) + 2 * TEXT_INSET
"""Kept free whatever the name, so that layers which differ only in their names share a layout."""
MOST_STUBS = 6
_NARROWEST = 64
_PILE_DEPTH = 6


def header_size(unit: LayoutNode, *, is_open: bool) -> tuple[int, int]:
    """The width and height of a unit's title and rows. Both are even, so centres are whole."""
    width = pixels(columns(unit.title), TITLE_SIZE)
    if unit.note:
        width += pixels(columns(unit.note) + 2, TITLE_SIZE)
    if unit.inside is not None:
        width += TOGGLE_WIDTH
    if unit.picker is not None:
        width += PICKER_WIDTH
    height = HEADER_HEIGHT
    rows = unit.shown_rows(is_open)
    if rows:
        width = max(width, pixels(max([row.columns for row in rows]), ROW_SIZE))
        height += len(rows) * ROW_HEIGHT + 2 * ROWS_PADDING
    depth = _PILE_DEPTH * unit.stacked
    return round_up(max(width + 2 * TEXT_INSET + depth, _NARROWEST)), height + depth


def round_up(width: int) -> int:
    return (width + 3) // 4 * 4
