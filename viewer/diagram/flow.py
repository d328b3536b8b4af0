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
    LABEL_LINE_HEIGHT,
    LABEL_SIZE,
    PICKER_WIDTH,
    ROW_HEIGHT,
    ROW_SIZE,
    ROWS_PADDING,
    TEXT_INSET,
    TITLE_SIZE,
    TOGGLE_WIDTH,
)

STUB_HEIGHT, STUB_EDGE_LENGTH, STUB_COLUMNS = 16, 18, 20
STUB_WIDTH = pixels(STUB_COLUMNS, ROW_SIZE) + 2 * TEXT_INSET
"""The width reserved for any stub, so that layers that differ only in their names share a layout."""
MOST_STUBS = 6
_NARROWEST = 64
_STACK_DEPTH = 6
LABEL_COLUMNS = 22
"""The minimum width reserved for a type label."""
_LABEL_WIDTH = pixels(LABEL_COLUMNS, LABEL_SIZE) + 5
_NAME_COLUMNS_DOWN, _NAME_COLUMNS_RIGHT, _NAME_COLUMNS_IN_STUB = 80, 40, 24
"""The longest name of a value that is shown whole. From left to right, it sets the length of every edge."""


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
    name_columns: int = 0
    """The most columns for the name of a value on its edge. If 0, names are not shown."""
    stub_columns: int = STUB_COLUMNS
    keeps_long_edges: bool = False

    @property
    def shows_names(self) -> bool:
        return self.name_columns > 0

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
        flow = flow._replace(shows_types=False, spacing=spacing, label_room=0, outlet_pitch=24)
    if "tensor-names" in options:
        flow = _with_names(flow)
    return flow._replace(keeps_long_edges="long-edges" in options)


def name_width(count: int) -> int:
    """Return the width to reserve on an edge for a name of `count` columns."""
    return round_up(pixels(count, LABEL_SIZE) + 8)


def _with_names(flow: FlowDirection) -> FlowDirection:
    """Make room for one more line in each label, and for a name in each stub."""
    wider = pixels(_NAME_COLUMNS_IN_STUB + 1, ROW_SIZE)
    flow = flow._replace(stub_columns=STUB_COLUMNS + _NAME_COLUMNS_IN_STUB + 1)
    if flow.horizontal:
        return flow._replace(
            name_columns=_NAME_COLUMNS_RIGHT,
            spacing=flow.spacing._replace(label_zone=name_width(_NAME_COLUMNS_RIGHT)),
            label_room=flow.label_room + LABEL_LINE_HEIGHT + 1,
            outlet_pitch=flow.outlet_pitch + LABEL_LINE_HEIGHT + 1,
            stub_pitch=flow.stub_pitch + wider,
        )
    zone = max(flow.spacing.label_zone, LABEL_LINE_HEIGHT) + LABEL_LINE_HEIGHT
    return flow._replace(
        name_columns=_NAME_COLUMNS_DOWN,
        spacing=flow.spacing._replace(label_zone=zone),
        stub_room=flow.stub_room + wider,
    )
