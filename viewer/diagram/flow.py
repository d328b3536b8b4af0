"""The direction of the picture, and the distances that depend on it.

Pieces are laid out across (x) and along (y) the flow. A horizontal picture is turned at the very end.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from viewer.diagram.fit import pixels
from viewer.diagram.layout import Spacing
from viewer.diagram.measure import STUB_HEIGHT, STUB_RUN, STUB_WIDTH
from viewer.diagram.scene import LABEL_SIZE

LABEL_COLUMNS = 22
"""The least room that a type label is promised."""
_LABEL_WIDTH = pixels(LABEL_COLUMNS, LABEL_SIZE) + 5


class FlowDirection(NamedTuple):
    horizontal: bool
    shows_types: bool
    spacing: Spacing
    label_room: int
    outlet_pitch: int
    inlet_pitches: tuple[int, int, int]
    """Between edges that arrive with no operand name, with a letter or two, and with a word."""
    stub_room: int
    stub_pitch: int

    def turn(self, first: int, second: int) -> tuple[int, int]:
        """From (x, y) to (across, along), and back."""
        return (second, first) if self.horizontal else (first, second)


_DOWN = FlowDirection(
    False, True, Spacing(25, 18), _LABEL_WIDTH, 96, (16, 26, 44), STUB_WIDTH + STUB_RUN, STUB_HEIGHT + 4
)
_RIGHT = FlowDirection(
    True, True, Spacing(_LABEL_WIDTH, 30), 24, 28, (14, 16, 16), STUB_HEIGHT + STUB_RUN, STUB_WIDTH + 4
)


def flow_for(options: Collection[str]) -> FlowDirection:
    flow = _RIGHT if "horizontal" in options else _DOWN
    if "no-shapes" in options:
        spacing = Spacing(6, flow.spacing.curve_zone)
        return flow._replace(shows_types=False, spacing=spacing, label_room=0, outlet_pitch=24)
    return flow
