"""Text on edges: the type where a value leaves its box, the operand's name where it arrives."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from viewer.analysis.shapes import Shapes
from viewer.diagram.dims import label_lines
from viewer.diagram.fit import columns, pixels
from viewer.diagram.pieces import Piece
from viewer.diagram.scene import CHAR_WIDTH, LABEL_LINE_HEIGHT, LABEL_SIZE, Edge, Label

_MOST_COLUMNS = 52
_BESIDE_ARROW = 6


def type_labels(
    piece: Piece,
    edge_of: dict[int, int],
    edges: list[Edge],
    left: int,
    bounds: tuple[int, int],
    shapes: Shapes,
) -> Iterator[Label]:
    """One for each outlet, centred on its edge, as wide as its neighbours allow."""
    outlets: dict[int, dict[int, int]] = {}
    for index, edge in edge_of.items():
        source = piece.links[index].source
        if piece.items[source].labelled:
            outlets.setdefault(source, {}).setdefault(edges[edge].points[0], index)
    for source, by_x in outlets.items():
        low, high = piece.layout.rooms[source]
        xs = sorted(by_x)
        between = [(a + b) // 2 for a, b in itertools.pairwise(xs)]
        borders = [max(left + low, bounds[0]), *between, min(left + high, bounds[1])]
        for place, x in enumerate(xs):
            wire = piece.intakes[by_x[x]].wire
            value_type = shapes.of(wire.value, wire.calls)
            if value_type is None:
                continue
            room = 2 * min(x - borders[place], borders[place + 1] - x) - 4
            lines = label_lines(value_type, min(int(room / (LABEL_SIZE * CHAR_WIDTH)), _MOST_COLUMNS))
            if lines:
                edge = edge_of[by_x[x]]
                yield Label(x, edges[edge].points[1] + (8 if len(lines) == 1 else 3), lines, edge, "type")


def operand_labels(piece: Piece, edge_of: dict[int, int], edges: list[Edge], left: int) -> Iterator[Label]:
    """Edges land in whatever order avoids crossings, so these tell which operand is which."""
    arrivals: dict[int, list[int]] = {}
    for index in edge_of:
        target = piece.links[index].target
        if piece.intakes[index].operand and piece.items[target].inlets is None:
            arrivals.setdefault(target, []).append(index)
    for target, indexes in arrivals.items():
        indexes.sort(key=lambda index: edges[edge_of[index]].points[-2])
        xs = [edges[edge_of[index]].points[-2] for index in indexes]
        end = left + piece.layout.centres[target] + piece.items[target].width // 2 + 14
        rooms = [next_x - x - _BESIDE_ARROW - 4 for x, next_x in zip(xs, [*xs[1:], end], strict=True)]
        names = [piece.intakes[index].operand for index in indexes]
        if any(
            "[" in n or pixels(columns(n), LABEL_SIZE) > room for n, room in zip(names, rooms, strict=True)
        ):
            names = [str(piece.intakes[index].slot) for index in indexes]
        for index, x, name, room in zip(indexes, xs, names, rooms, strict=True):
            width, edge = pixels(columns(name), LABEL_SIZE), edge_of[index]
            if width <= room and name.isprintable():
                y = edges[edge].points[-1] - LABEL_LINE_HEIGHT - 2
                yield Label(x + _BESIDE_ARROW + width // 2, y, (name,), edge, "operand")
