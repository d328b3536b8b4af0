"""Draws boxes, edges and their text, as the paint_*.js files of static/js/canvas/ paint them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from viewer.diagram.fit import columns, pixels
from viewer.diagram.scene import (
    BUNDLE_WIDTH,
    CHAR_WIDTH,
    HEADER_HEIGHT,
    LABEL_LINE_HEIGHT,
    LABEL_SIZE,
    ROW_HEIGHT,
    ROW_SIZE,
    ROWS_PADDING,
    TEXT_INSET,
    TITLE_SIZE,
    Box,
    Edge,
    Label,
    Scene,
)
from viewer.export.look import Palette, ancestors, is_container, is_group_frame
from viewer.export.svg_marks import Mark, Path, Rect, Text, baseline

_RADIUS = {"node": 5, "group": 5, "frame": 6, "graph": 5, "input": 12, "output": 12, "stub": 8}
_STACK_STEP = 3
_CORNER = 6
_ARROW_LENGTH, _ARROW_HALF_WIDTH = 6, 3

_Point = tuple[float, float]


def container_mark(scene: Scene, box: Box, palette: Palette) -> Rect:
    """Draw a container's background, which lies under the edges."""
    level = palette.level(scene, box)
    return _outline(box, level.wash, level.line)


def box_marks(scene: Scene, box: Box, palette: Palette, left: float) -> Iterator[Mark]:
    """Draw a box and its text. `left` is the image's left edge."""
    if box.kind == "stub":
        yield _outline(box, palette.stub, palette.outline)
        line = baseline(box.y, box.h, ROW_SIZE)
        yield Text(box.title, box.x + box.w / 2, line, ROW_SIZE, palette.muted, anchor=0.5)
        return
    colours = palette.colours(box)
    if box.stacked and not is_container(box):
        box = replace(box, w=box.w - 2 * _STACK_STEP, h=box.h - 2 * _STACK_STEP)
        fill = palette.card if colours.fill == colours.line else colours.fill
        for shift in (2 * _STACK_STEP, _STACK_STEP):
            yield _outline(replace(box, x=box.x + shift, y=box.y + shift), fill, colours.line)
    if box.kind == "graph":
        yield _cap(box, _head_height(box), palette.stub, inset=1)
    elif is_group_frame(box):
        yield _cap(box, _head_height(box), palette.level(scene, box).band, inset=1)
    elif box.kind == "frame":
        yield _cap(box, _head_height(box), palette.card)
        yield _cap(box, HEADER_HEIGHT, colours.fill)
        yield _cap(box, _head_height(box), "", colours.line)
    elif box.rows:
        yield _outline(box, palette.card, "")
        yield _cap(box, HEADER_HEIGHT + 0.5, colours.fill)
        yield _outline(box, "", colours.line)
    else:
        yield _outline(box, colours.fill, colours.line)
    yield from _texts(_from_edge(box, left), palette)


def _texts(box: Box, palette: Palette) -> Iterator[Text]:
    ink = palette.text if box.kind == "graph" else palette.colours(box).ink
    y = baseline(box.y, HEADER_HEIGHT, TITLE_SIZE)
    if box.rows or box.note or is_container(box):
        yield Text(box.title, box.x + TEXT_INSET, y, TITLE_SIZE, ink, bold=True)
    else:
        yield Text(box.title, box.x + box.w / 2, y, TITLE_SIZE, ink, bold=True, anchor=0.5)
    if is_group_frame(box):
        title_end = box.x + TEXT_INSET + pixels(columns(box.title), TITLE_SIZE)
        yield Text(box.note, title_end + TEXT_INSET, y, ROW_SIZE, palette.muted)
    else:
        yield Text(box.note, box.x + box.w - TEXT_INSET, y, ROW_SIZE, ink, faint=True, anchor=1)
    for place, row in enumerate(box.rows):
        y = baseline(box.y + HEADER_HEIGHT + ROWS_PADDING + place * ROW_HEIGHT, ROW_HEIGHT, ROW_SIZE)
        indent = (columns(row.name) + 1) * ROW_SIZE * CHAR_WIDTH if row.name else 0
        yield Text(row.name, box.x + TEXT_INSET, y, ROW_SIZE, palette.muted)
        yield Text(row.text, box.x + TEXT_INSET + indent, y, ROW_SIZE, palette.text)


def _from_edge(box: Box, left: float) -> Box:
    """Shift a container's text to the image's left edge, as far as the container has room."""
    if box.x >= left or not is_container(box):
        return box
    lines = [f"{box.title}  {box.note}", *(f"{row.name} {row.text}" for row in box.rows)]
    room = pixels(max(map(columns, lines)), TITLE_SIZE) + 2 * TEXT_INSET
    shift = max(min(math.ceil(left) - box.x, box.w - room), 0)
    return replace(box, x=box.x + shift, w=box.w - shift)


def _outline(box: Box, fill: str, stroke: str) -> Rect:
    radius = min(_RADIUS[box.kind], (box.h - 1) / 2)
    return Rect(box.x + 0.5, box.y + 0.5, box.w - 1, box.h - 1, fill, stroke, radius)


def _cap(box: Box, height: float, fill: str, stroke: str = "", inset: float = 0.5) -> Path:
    """Draw the top of a box, with round upper corners and square lower corners."""
    r = _RADIUS[box.kind]
    left, right, top, bottom = box.x + inset, box.x + box.w - inset, box.y + inset, box.y + height - 0.5
    corner = f"a{r} {r} 0 0 1 {r}"
    return Path(f"M{left} {bottom}V{top + r}{corner} {-r}H{right - r}{corner} {r}V{bottom}z", fill, stroke)


def _head_height(box: Box) -> int:
    return HEADER_HEIGHT + (len(box.rows) * ROW_HEIGHT + 2 * ROWS_PADDING if box.rows else 0)


def edge_marks(
    edge: Edge, horizontal: bool, colour: str, least_width: float, *, has_arrow: bool
) -> Iterator[Path]:
    right, down = _onto_pixels(horizontal)
    points = [(x + right, y + down) for x, y in zip(edge.points[::2], edge.points[1::2], strict=True)]
    (x, y), (head_x, head_y) = points[-1], _heading(edge.points, horizontal)
    if has_arrow:
        # The line stops at the arrowhead's base, so that it enters it straight.
        points[-1] = x - 5.5 * head_x, y - 5.5 * head_y
    steps = [f"M{points[0][0]} {points[0][1]}"]
    for place, ((x0, y0), (x1, y1)) in enumerate(pairwise(points)):
        if x0 == x1 or y0 == y1:
            steps.append(_line(*points[place : place + 3]))
        elif horizontal:
            steps.append(f"C{(x0 + x1) / 2} {y0} {(x0 + x1) / 2} {y1} {x1} {y1}")
        else:
            steps.append(f"C{x0} {(y0 + y1) / 2} {x1} {(y0 + y1) / 2} {x1} {y1}")
    yield Path(
        "".join(steps), stroke=colour, dashed=edge.dashed, width=BUNDLE_WIDTH if edge.members else least_width
    )
    if has_arrow:
        base_x, base_y = x - _ARROW_LENGTH * head_x, y - _ARROW_LENGTH * head_y
        dx, dy = _ARROW_HALF_WIDTH * head_y, _ARROW_HALF_WIDTH * head_x
        yield Path(f"M{x} {y}L{base_x - dx} {base_y - dy}L{base_x + dx} {base_y + dy}z", colour)


def _line(start: _Point, end: _Point, after: _Point | None = None) -> str:
    """Draw a straight line, and round the corner if the next one is at a right angle to it."""
    (x0, y0), (x, y), (x2, y2) = start, end, after or end
    radius = min(_CORNER, math.dist(start, end) / 2, math.dist(end, (x2, y2)) / 2)
    if not radius or not ((x0 == x and y == y2) or (y0 == y and x == x2)):
        return f"L{x} {y}"

    def toward(other_x: float, other_y: float) -> str:
        return (
            f"{x + radius * ((other_x > x) - (other_x < x))} {y + radius * ((other_y > y) - (other_y < y))}"
        )

    return f"L{toward(x0, y0)}Q{x} {y} {toward(x2, y2)}"


def port_mark(port: Box, horizontal: bool, colour: str, least_width: float) -> Path:
    right, down = _onto_pixels(horizontal)
    return Path(
        f"M{port.x + right} {port.y + down}l{port.w} {port.h}",
        stroke=colour,
        width=BUNDLE_WIDTH if port.members else least_width,
    )


def label_marks(scene: Scene, label: Label, palette: Palette) -> Iterator[Mark]:
    ground, edge = palette.background, scene.edges[label.edge]
    around = {index for end in (edge.source, edge.target) for index in ancestors(scene, scene.boxes[end])}
    for index in sorted(around):
        box = scene.boxes[index]
        if box.x < label.x < box.x + box.w and box.y < label.y < box.y + box.h:
            ground = palette.level(scene, box).wash
    ink = palette.text if label.kind == "operand" else palette.muted
    for number, line in enumerate(label.lines):
        top, width = label.y + number * LABEL_LINE_HEIGHT, pixels(columns(line), LABEL_SIZE)
        yield Rect(label.x - width / 2 - 1, top, width + 2, LABEL_LINE_HEIGHT, ground)
        y = baseline(top, LABEL_LINE_HEIGHT, LABEL_SIZE) - 0.5
        yield Text(line, label.x, y, LABEL_SIZE, ink, anchor=0.5)


def _onto_pixels(horizontal: bool) -> tuple[float, float]:
    """Return the half-pixel offset that keeps a line in the layout direction sharp."""
    return (0, 0.5) if horizontal else (0.5, 0)


def _heading(points: list[int], horizontal: bool) -> tuple[int, int]:
    """Return an edge's direction at its end: the layout direction, unless the edge is perpendicular to it."""
    x = (points[-2] > points[-4]) - (points[-2] < points[-4])
    y = (points[-1] > points[-3]) - (points[-1] < points[-3])
    if horizontal:
        return (x or 1, 0) if x or not y else (0, y)
    return (0, y or 1) if y or not x else (x, 0)
