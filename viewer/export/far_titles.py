"""Draws the large titles of a zoomed-out picture, as static/js/canvas/paint_far_titles.js paints them."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.diagram.fit import columns
from viewer.diagram.scene import CHAR_WIDTH, Box, Scene
from viewer.export.look import Palette, is_container
from viewer.export.svg_marks import Mark, Rect, Text

_FAR_ZOOM, _SHAPE_ZOOM = 0.5, 0.35
_SIZE, _SMALLEST_SIZE, _TAG_HEIGHT, _PADDING = 11, 7, 15, 4
"""These are in pixels of the image, so they grow in the Scene's units as the zoom falls."""
_FEWEST_LETTERS = 3


def far_titles(
    scene: Scene, boxes: dict[int, Box], palette: Palette, zoom: float, left: float
) -> dict[int, list[Mark]]:
    """Return the marks that replace the text of boxes, by their indexes. `left` is the image's left edge."""
    titles: dict[int, list[Mark]] = {}
    tags: list[Rect] = []
    for index, box in boxes.items() if zoom < _FAR_ZOOM else ():
        if is_container(box):
            marks = list(_tag(box, palette.level(scene, box).band, palette.text, zoom, left, tags))
        elif box.kind == "group" or (box.kind == "node" and zoom >= _SHAPE_ZOOM):
            marks = list(_across(box, palette, zoom))
        else:
            continue
        if marks:
            titles[index] = marks
    return titles


def _across(box: Box, palette: Palette, zoom: float) -> Iterator[Mark]:
    """Draw a title as large as fits in a closed box."""
    room, colours = box.w * zoom - _PADDING, palette.colours(box)
    fitting = max(room / (CHAR_WIDTH * max(columns(_name(box.title)), 1)), _SMALLEST_SIZE)
    size = int(min(_SIZE, box.h * zoom - 1, fitting))
    if size >= _SMALLEST_SIZE and (title := _shortened(box.title, room, size)):
        size = round(size / zoom)
        yield Rect(box.x + 0.5, box.y + 0.5, box.w - 1, box.h - 1, colours.fill, colours.line, 5)
        y = box.y + box.h / 2 + size * 0.34
        yield Text(title, box.x + box.w / 2, y, size, colours.ink, bold=True, anchor=0.5)


def _tag(box: Box, fill: str, ink: str, zoom: float, left: float, tags: list[Rect]) -> Iterator[Mark]:
    """Draw a tag at a frame's top left corner, under the tags of the frames around it."""
    x = max(box.x + 1, left)
    title = _shortened(box.title, (box.x + box.w - x) * zoom - 2 * _PADDING, _SIZE)
    width = (columns(title) * _SIZE * CHAR_WIDTH + 2 * _PADDING) / zoom
    tag = Rect(x, box.y + 1, width, _TAG_HEIGHT / zoom, fill)
    for other in tags:
        if other.x < tag.x + tag.w and tag.x < other.x + other.w and abs(other.y - tag.y) < tag.h:
            tag.y = other.y + tag.h
    if title and tag.y + 2 * tag.h <= box.y + box.h:
        tags.append(tag)
        size = round(_SIZE / zoom)
        yield tag
        yield Text(title, x + width / 2, tag.y + tag.h / 2 + size * 0.34, size, ink, bold=True, anchor=0.5)


def _name(title: str) -> str:
    return title.partition(" · ")[0]


def _shortened(title: str, room: float, size: int) -> str:
    """Return the longest text that fits: the title, the name, the start of the name, or nothing."""
    most, name = room / (size * CHAR_WIDTH), _name(title)
    for text in (title, name):
        if columns(text) <= most:
            return text
    kept = int(len(name) * most / max(columns(name), 1)) - 1
    return f"{name[:kept]}…" if kept >= _FEWEST_LETTERS else ""
