"""The direction of the picture, and the sizes of boxes, stubs and gaps.

Clusters are laid out across (x) and along (y) the flow. A horizontal picture is transposed at the end.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from viewer.diagram.fit import columns, pixels
from viewer.diagram.layout import Spacing
from viewer.diagram.layout_node import LayoutNode
from viewer.diagram.scene import (
    HEADER_HEIGHT,
    LABEL_SIZE,
    PICKER_WIDTH,
    ROW_HEIGHT,
    ROW_SIZE,
    ROWS_PADDING,
    TEXT_INSET,
    TITLE_SIZE,
    TOGGLE_WIDTH,
)

STUB_HEIGHT, STUB_EDGE_LENGTH, STUB_COLUMNS = 16, 18, 16
STUB_WIDTH = pixels(STUB_COLUMNS, ROW_SIZE) + 2 * TEXT_INSET
"""The width reserved for any stub, so that layers that differ only in their names share a layout."""
MOST_STUBS = 6
_NARROWEST = 64
_STACK_DEPTH = 6
LABEL_COLUMNS = 22
"""The minimum width reserved for a type label."""
_LABEL_WIDTH = pixels(LABEL_COLUMNS, LABEL_SIZE) + 5


def header_size(layout_node: LayoutNode) -> tuple[int, int]:
    """Return the width and height of a box's title and rows. Both are even, so centres are integers."""
    width = pixels(columns(layout_node.title), TITLE_SIZE)
    if layout_node.note:
        width += pixels(columns(layout_node.note) + 2, TITLE_SIZE)
    if layout_node.inside is not None:
        width += TOGGLE_WIDTH
    if layout_node.picker is not None:
        width += PICKER_WIDTH
    height = HEADER_HEIGHT
    if rows := layout_node.shown_rows():
        width = max(width, pixels(max([row.columns for row in rows]), ROW_SIZE))
        height += len(rows) * ROW_HEIGHT + 2 * ROWS_PADDING
    depth = _STACK_DEPTH * layout_node.stacked
    return round_up(max(width + 2 * TEXT_INSET + depth, _NARROWEST)), height + depth


def round_up(width: int) -> int:
    return (width + 3) // 4 * 4


class FlowDirection(NamedTuple):
    horizontal: bool
    spacing: Spacing
    label_room: int
    outlet_pitch: int
    inlet_pitches: tuple[int, int, int]
    """The gap between incoming edges with no operand name, with one or two letters, and with a word."""
    stub_room: int
    stub_pitch: int
    shows_types: bool = True

    def orient(self, first: int, second: int) -> tuple[int, int]:
        """Convert (x, y) to (across, along) the flow, or back."""
        return (second, first) if self.horizontal else (first, second)


_DOWN = FlowDirection(
    horizontal=False,
    spacing=Spacing(25, 18),
    label_room=_LABEL_WIDTH,
    outlet_pitch=96,
    inlet_pitches=(16, 26, 44),
    stub_room=STUB_WIDTH + STUB_EDGE_LENGTH,
    stub_pitch=STUB_HEIGHT + 4,
)
_RIGHT = FlowDirection(
    horizontal=True,
    spacing=Spacing(_LABEL_WIDTH, 30),
    label_room=24,
    outlet_pitch=28,
    inlet_pitches=(14, 16, 16),
    stub_room=STUB_HEIGHT + STUB_EDGE_LENGTH,
    stub_pitch=STUB_WIDTH + 4,
)


def flow_for(options: Collection[str]) -> FlowDirection:
    flow = _RIGHT if "horizontal" in options else _DOWN
    if "no-shapes" in options:
        spacing = Spacing(6, flow.spacing.curve_zone)
        return flow._replace(shows_types=False, spacing=spacing, label_room=0, outlet_pitch=24)
    return flow
