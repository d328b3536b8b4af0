"""Draws the page's colour overlay in an image: the boxes' colours, their value labels and the legend."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import wrap

from msgspec.structs import replace

from viewer.diagram.fit import columns, pixels
from viewer.diagram.scene import LABEL_SIZE, ROW_SIZE, Scene
from viewer.errors import ViewerError
from viewer.export.look import Area, Colouring, Palette, is_group_frame, tint_family
from viewer.export.svg_marks import Mark, Rect, Text, baseline

LEGEND_WIDTH = 232
_LINE = 16
_PADDING = 10
_NOTE_COLUMNS = 34
_TAG_HEIGHT = 14


def tinted(scene: Scene, colouring: Colouring) -> Scene:
    """Replace each box's operator family by its overlay colour."""
    if len(colouring.boxes) != len(scene.boxes):
        raise ViewerError("bad_request", "The colours are for another picture. Reload the page and retry.")
    boxes = [
        box if is_group_frame(box) else replace(box, family=tint_family(tint))
        for box, (tint, _) in zip(scene.boxes, colouring.boxes, strict=True)
    ]
    return replace(scene, boxes=boxes)


def figure_marks(scene: Scene, index: int, colouring: Colouring, palette: Palette) -> Iterator[Mark]:
    box, (_, text) = scene.boxes[index], colouring.boxes[index]
    if text:
        width = pixels(columns(text), LABEL_SIZE) + 8
        left, top = box.x + max(box.w + 4 - width, box.w // 2 + 6), box.y + 4 - _TAG_HEIGHT
        yield Rect(left + 0.5, top + 0.5, width, _TAG_HEIGHT, palette.card, palette.colours(box).line, 4)
        yield Text(text, left + width / 2, top + 11, LABEL_SIZE, palette.text, bold=True, anchor=0.5)


def legend_height(colouring: Colouring) -> int:
    lines = 1 + 2 * bool(colouring.ramp) + len(colouring.swatches) + len(wrap(colouring.note, _NOTE_COLUMNS))
    return lines * _LINE + 2 * _PADDING


def legend_marks(colouring: Colouring, palette: Palette, area: Area) -> Iterator[Mark]:
    """Draw the legend in the image's top left corner."""
    x, y = round(area[0]) + _PADDING, round(area[1]) + _PADDING
    yield Rect(x + 0.5, y + 0.5, LEGEND_WIDTH, legend_height(colouring), palette.card, palette.outline, 6)
    x, y, width = x + _PADDING, y + _PADDING, LEGEND_WIDTH - 2 * _PADDING
    yield Text(colouring.title, x, baseline(y, _LINE, ROW_SIZE), ROW_SIZE, palette.text, bold=True)
    if colouring.ramp:
        step = width / len(colouring.ramp)
        for place, colour in enumerate(colouring.ramp):
            yield Rect(x + place * step, y + _LINE + 4, step, 10, colour)
        y += 2 * _LINE
        for share, tick in zip((0, 0.5, 1), colouring.ticks, strict=False):
            line = baseline(y, _LINE, LABEL_SIZE)
            yield Text(tick, x + share * width, line, LABEL_SIZE, palette.text, anchor=share)
    for label, colours in colouring.swatches:
        y += _LINE
        yield Rect(x + 0.5, y + 2.5, 11, 11, colours.fill, colours.line, 3)
        yield Text(label, x + 18, baseline(y, _LINE, LABEL_SIZE), LABEL_SIZE, palette.text)
    for sentence in wrap(colouring.note, _NOTE_COLUMNS):
        y += _LINE
        yield Text(sentence, x, baseline(y, _LINE, LABEL_SIZE), LABEL_SIZE, palette.muted)
