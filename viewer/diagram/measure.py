"""The size of a box and of its stubs."""

from __future__ import annotations

from viewer.diagram.fit import columns, pixels
from viewer.diagram.scene import (
    HEADER_HEIGHT,
    LABEL_SIZE,
    ROW_HEIGHT,
    ROW_SIZE,
    ROWS_PADDING,
    TEXT_INSET,
    TITLE_SIZE,
    TOGGLE_WIDTH,
)
from viewer.diagram.unit import Unit

STUB_HEIGHT, STUB_PITCH, STUB_RUN = 16, 20, 18
STUB_COLUMNS = 16
STUB_ROOM = pixels(STUB_COLUMNS, ROW_SIZE) + 2 * TEXT_INSET + STUB_RUN
"""The same for every name, so that layers which differ only in their names share a layout."""
MOST_STUBS = 6
LABEL_ROOM = pixels(22, LABEL_SIZE)
_NARROWEST = 64


def header_size(unit: Unit, *, is_open: bool) -> tuple[int, int]:
    """The width and height of a unit's title and rows. Widths are multiples of 4, so centres are whole."""
    width = pixels(columns(unit.title), TITLE_SIZE)
    if unit.note:
        width += pixels(columns(unit.note) + 2, TITLE_SIZE)
    if unit.inside is not None:
        width += TOGGLE_WIDTH
    height = HEADER_HEIGHT
    rows = unit.shown_rows(is_open)
    if rows:
        width = max(width, pixels(max([row.columns for row in rows]), ROW_SIZE))
        height += len(rows) * ROW_HEIGHT + 2 * ROWS_PADDING
    return round_up(max(width + 2 * TEXT_INSET, _NARROWEST)), height


def stubs_height(count: int) -> int:
    return min(count, MOST_STUBS) * STUB_PITCH + HEADER_HEIGHT - STUB_PITCH


def round_up(width: int) -> int:
    return (width + 3) // 4 * 4
