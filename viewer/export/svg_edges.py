"""Edges and their labels, as static/js/canvas/paint_edges.js and paint_text.js paint them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from viewer.diagram.fit import columns, pixels
from viewer.diagram.scene import LABEL_LINE_HEIGHT, LABEL_SIZE, Box, Edge, Label, Scene
from viewer.export.look import Palette, ancestors
from viewer.export.svg_marks import Mark, Path, Rect, Text, baseline

_ARROW_LENGTH, _ARROW_HALF_WIDTH = 6, 3


def edge_marks(edge: Edge, horizontal: bool, colour: str, *, has_arrow: bool) -> Iterator[Path]:
    right, down = _onto_pixels(horizontal)
    points = [(x + right, y + down) for x, y in zip(edge.points[::2], edge.points[1::2], strict=True)]
    (x, y), (head_x, head_y) = points[-1], _heading(edge.points, horizontal)
    if has_arrow:
        # The line stops at the arrowhead's base, so that it enters it straight.
        points[-1] = x - 5.5 * head_x, y - 5.5 * head_y
    steps = [f"M{points[0][0]} {points[0][1]}"]
    for (x0, y0), (x1, y1) in pairwise(points):
        if x0 == x1 or y0 == y1:
            steps.append(f"L{x1} {y1}")
        elif horizontal:
            steps.append(f"C{(x0 + x1) / 2} {y0} {(x0 + x1) / 2} {y1} {x1} {y1}")
        else:
            steps.append(f"C{x0} {(y0 + y1) / 2} {x1} {(y0 + y1) / 2} {x1} {y1}")
    yield Path("".join(steps), stroke=colour, dashed=edge.dashed)
    if has_arrow:
        base_x, base_y = x - _ARROW_LENGTH * head_x, y - _ARROW_LENGTH * head_y
        dx, dy = _ARROW_HALF_WIDTH * head_y, _ARROW_HALF_WIDTH * head_x
        yield Path(f"M{x} {y}L{base_x - dx} {base_y - dy}L{base_x + dx} {base_y + dy}z", colour)


def port_mark(port: Box, horizontal: bool, colour: str) -> Path:
    right, down = _onto_pixels(horizontal)
    return Path(f"M{port.x + right} {port.y + down}l{port.w} {port.h}", stroke=colour)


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
