"""Computes the y position of each rank and the route of each link.

A link runs straight down beside the items of a rank and moves sideways only between ranks, so it cannot cross
an item.
"""

from __future__ import annotations

from collections.abc import Sequence

from viewer.diagram.layout.grid import Cell, Grid
from viewer.diagram.layout.problem import Layout, LayoutItem, Plan, Spacing

_ARROW_LENGTH = 7
_CORNER = 12
_TALLEST_CURVE_ZONE = 110
_RISE_PER_PIXEL = 0.07
_OUTSIDE_ROOM = 400


def route(plan: Plan, items: Sequence[LayoutItem], grid: Grid, spacing: Spacing) -> Layout:
    cells = [cell for row in grid.rows for cell in row]
    left = min((cell.x - cell.width // 2 for cell in cells), default=0)
    for cell in cells:
        cell.x -= left
    width = max((cell.x + cell.width // 2 for cell in cells), default=0)
    tops, turns, height = _heights(items, grid, spacing)

    routes: list[list[int]] = []
    arrivals: dict[int, list[list[int]]] = {}
    for (source, outlet, target, inlet), kept in zip(plan.wiring.links, plan.kept, strict=True):
        points: list[int] = []
        routes.append(points)
        if not kept:
            continue
        start, end = plan.ranks[source], plan.ranks[target]
        x = grid.cells[source].x + items[source].outlets[outlet]
        points += x, tops[start] + items[source].height
        for rank in range(start + 1, end):
            next_x = grid.waypoints[source, outlet][rank - start - 1].x
            if next_x != x:
                points += x, turns[rank - 1], next_x, tops[rank]
                x = next_x
        inlets = items[target].inlets
        landing = grid.cells[target].x + (inlets[inlet] if inlets else 0)
        points += x, turns[end - 1], landing, tops[end] - _ARROW_LENGTH, landing, tops[end]
        if not inlets:
            arrivals.setdefault(target, []).append(points)
    for target, arriving in arrivals.items():
        _spread_arrivals(arriving, grid.cells[target].x, items[target])
    for points in routes:
        if points and points[-6] == points[-2]:
            del points[-6:-2]

    centres = [cell.x for cell in grid.cells]
    return Layout(width, height, centres, [tops[rank] for rank in plan.ranks], routes, _rooms(grid, items))


def _heights(items: Sequence[LayoutItem], grid: Grid, spacing: Spacing) -> tuple[list[int], list[int], int]:
    """Return the top of each rank, the y below it at which links start to curve, and the total height."""
    tops, turns = [], []
    y = bottom = 0
    for index, row in enumerate(grid.rows):
        if index:
            sideways = [
                abs(step.source.x + step.source_offset - cell.x - step.target_offset)
                for cell in row
                for step in cell.steps
            ]
            rise = int(max(sideways, default=0) * _RISE_PER_PIXEL)
            y += min(spacing.curve_zone + rise, _TALLEST_CURVE_ZONE)
        tops.append(y)
        top = bottom = y
        for cell in row:
            if cell.item >= 0:
                item = items[cell.item]
                bottom = max(bottom, top + item.height)
                y = max(y, top + item.height + (spacing.label_zone if item.labelled else 0))
        turns.append(y)
    return tops, turns, bottom


def _spread_arrivals(routes: list[list[int]], centre: int, item: LayoutItem) -> None:
    """End each link on the item's top, as nearly below its source as possible without crossing another."""
    reach = max(item.width // 2 - _CORNER, 0)
    if len(routes) == 1:
        comes_from = routes[0][-6]
        if abs(comes_from - centre) <= reach:
            routes[0][-4] = routes[0][-2] = comes_from
        return
    routes.sort(key=lambda points: points[-6])
    gap = min(item.inlet_gap, 2 * reach // (len(routes) - 1))
    x = centre - reach - gap
    for index, points in enumerate(routes):
        x = min(max(points[-6], x + gap), centre + reach - gap * (len(routes) - 1 - index))
        points[-4] = points[-2] = x


def _rooms(grid: Grid, items: Sequence[LayoutItem]) -> list[tuple[int, int]]:
    """Return the x range for each item's labels: up to a passing link, or halfway to a neighbouring item."""

    def border(cell: Cell, other: Cell | None, side: int) -> int:
        if other is None:
            return cell.x + side * (cell.width + _OUTSIDE_ROOM)
        if other.item < 0 or not items[other.item].height:
            return other.x - side * 4
        return (cell.x + side * cell.width // 2 + other.x - side * other.width // 2) // 2 - side * 2

    rooms = [(0, 0)] * len(items)
    for row in grid.rows:
        for left, cell, right in zip([None, *row], row, [*row[1:], None], strict=False):
            if cell.item >= 0:
                rooms[cell.item] = border(cell, left, -1), border(cell, right, 1)
    return rooms
