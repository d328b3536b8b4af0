"""Draws the legend of a picture's short names, in a band under the drawing."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import wrap

from viewer.diagram.fit import columns, pixels
from viewer.diagram.scene import CHAR_WIDTH, LABEL_SIZE, Scene
from viewer.export.look import Area, Palette
from viewer.export.svg_marks import Mark, Rect, Text, baseline

_LINE = 14
_PADDING = 12
_FEWEST_COLUMNS = 16
_GAP_COLUMNS = 4


def legend_lines(scene: Scene) -> list[str]:
    return [f"{entry.name} = {entry.text}" for entry in scene.legend]


def _table(scene: Scene, width: float) -> tuple[list[str], int, int]:
    """Return the lines, the number of them in a column, and the distance between columns."""
    room = max(int((width - 2 * _PADDING) / (LABEL_SIZE * CHAR_WIDTH)), _FEWEST_COLUMNS)
    lines = [line for text in legend_lines(scene) for line in wrap(text, room, subsequent_indent="  ")]
    pitch = max(map(columns, lines), default=0) + _GAP_COLUMNS
    across = max((room + _GAP_COLUMNS) // pitch, 1)
    return lines, -(-len(lines) // across), pixels(pitch, LABEL_SIZE)


def band_height(scene: Scene, width: float) -> int:
    return _table(scene, width)[1] * _LINE + 2 * _PADDING if scene.legend else 0


def band_marks(scene: Scene, palette: Palette, area: Area) -> Iterator[Mark]:
    """Draw the legend at the bottom of the area, which was extended by `band_height`."""
    if not scene.legend:
        return
    x, y, width, height = area
    lines, down, pitch = _table(scene, width)
    top = y + height - band_height(scene, width)
    yield Rect(x, top, width, y + height - top, palette.card)
    for place, line in enumerate(lines):
        column, row = divmod(place, down)
        level = baseline(top + _PADDING + row * _LINE, _LINE, LABEL_SIZE)
        yield Text(line.strip(), x + _PADDING + column * pitch, level, LABEL_SIZE, palette.muted)
