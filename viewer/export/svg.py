"""Renders a Scene as SVG, in the same drawing order as the page's canvas."""

from __future__ import annotations

from collections.abc import Iterator

from jinja2 import Environment, FileSystemLoader

from viewer.diagram.fit import columns, pixels
from viewer.diagram.scene import LABEL_LINE_HEIGHT, LABEL_SIZE, Box, Edge, Label, Scene
from viewer.export.annotations import badge_marks, selection_marks
from viewer.export.colouring import LEGEND_WIDTH, figure_marks, legend_height, legend_marks
from viewer.export.far_titles import far_titles
from viewer.export.look import Area, Look, is_container, palette_of
from viewer.export.svg_marks import Mark, Rect, Text
from viewer.export.svg_parts import box_marks, container_mark, edge_marks, label_marks, port_mark
from viewer.export.symbol_legend import band_height, band_marks
from viewer.export.text import writable
from viewer.settings import TEMPLATES

_FONTS = "Menlo, Consolas, 'DejaVu Sans Mono', 'Liberation Mono', monospace"
_MARGIN = 24
_OVERHANG = 8
"""Arrowheads reach a little beyond their edges."""

_templates = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True)


def svg(scene: Scene, look: Look, font: str = _FONTS) -> str:
    area = area_of(scene, look)
    width, height = size_of(area, look.scale or 1)
    return _templates.get_template("diagram.svg").render(
        width=width,
        height=height,
        area=area,
        font=font,
        title=writable(" / ".join(crumb.title for crumb in scene.crumbs)),
        marks=(mark for mark in _marks(scene, look, area) if not isinstance(mark, Text) or mark.text),
    )


def area_of(scene: Scene, look: Look) -> Area:
    """Return the requested area, or else the bounds of the whole drawing with a margin."""
    if look.area:
        return look.area
    parts: list[Box | Edge | Label] = [*scene.boxes, *scene.edges, *scene.labels]
    lefts, tops, rights, bottoms = zip(*map(_bounds, parts) if parts else [(0, 0, 0, 0)], strict=True)
    x, y = min(lefts) - _MARGIN, min(tops) - _MARGIN
    width = max(rights) + _MARGIN - x
    if look.colouring:
        y, width = y - legend_height(look.colouring) - _MARGIN // 2, max(width, LEGEND_WIDTH + _MARGIN)
    return x, y, width, max(bottoms) + _MARGIN - y + band_height(scene, width)


def size_of(area: Area, scale: float) -> tuple[int, int]:
    return max(round(area[2] * scale), 1), max(round(area[3] * scale), 1)


def _bounds(part: Box | Edge | Label) -> tuple[int, int, int, int]:
    """Return the left, top, right and bottom edges."""
    if isinstance(part, Box):
        return part.x, part.y, part.x + part.w, part.y + part.h
    if isinstance(part, Edge):
        xs, ys = part.points[::2], part.points[1::2]
        return min(xs), min(ys), max(xs), max(ys)
    half = pixels(max(map(columns, part.lines), default=0), LABEL_SIZE) // 2 + 1
    return part.x - half, part.y, part.x + half, part.y + len(part.lines) * LABEL_LINE_HEIGHT


def _marks(scene: Scene, look: Look, area: Area) -> Iterator[Mark]:
    palette, (x, y, w, h) = palette_of(look), area

    def in_sight(part: Box | Edge | Label) -> bool:
        left, top, right, bottom = _bounds(part)
        return max(left - x - w, x - right, top - y - h, y - bottom) < _OVERHANG

    if not look.transparent:
        yield Rect(x - _MARGIN, y - _MARGIN, w + 2 * _MARGIN, h + 2 * _MARGIN, palette.background)
    boxes = {index: box for index, box in enumerate(scene.boxes) if in_sight(box)}
    for box in filter(is_container, boxes.values()):
        yield container_mark(scene, box, palette)
    through = {edge.source for edge in scene.edges if scene.boxes[edge.source].kind == "port"}
    selected = {scene.folded.get(key, key) for key in look.selection}

    def pen(*keys: str) -> tuple[str, float]:
        return (palette.edge, 1) if selected.isdisjoint(keys) else (palette.selected, 2)

    for edge in filter(in_sight, scene.edges):
        yield from edge_marks(edge, scene.horizontal, *pen(*edge.keys), has_arrow=edge.target not in through)
    for port in (boxes[index] for index in sorted(through & boxes.keys())):
        yield port_mark(port, scene.horizontal, *pen(port.key, *port.members))
    titles = far_titles(scene, boxes, palette, look.zoom or 1, x)
    for index, box in boxes.items():
        if box.kind != "port":
            marks = box_marks(scene, box, palette, x)
            yield from (mark for mark in marks if not (index in titles and isinstance(mark, Text)))
    for label in filter(in_sight, scene.labels):
        yield from label_marks(scene, label, palette)
    for title in titles.values():
        yield from title
    for box in boxes.values() if selected else ():
        yield from selection_marks(scene, box, look.selection, palette)
    yield from badge_marks(scene, look.badges, palette)
    if look.colouring:
        for index in boxes:
            yield from figure_marks(scene, index, look.colouring, palette)
        yield from legend_marks(look.colouring, palette, area)
    yield from band_marks(scene, palette, area)
