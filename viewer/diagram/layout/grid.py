"""Represents the ranks as rows of cells, with a waypoint cell wherever a link passes through a rank.

Every grid edge then joins neighbouring rows, so no link can run through an item.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from viewer.diagram.layout.problem import LayoutItem, Plan

CELL_GAP = 18

# Graphviz edge weights: the higher the weight, the closer to vertical the edge is drawn.
_PLAIN_WEIGHT, _LAST_WAYPOINT_WEIGHT, _MAIN_PATH_WEIGHT, _WAYPOINT_WEIGHT = 2, 1, 12, 16


class GridEdge(NamedTuple):
    source: Cell
    source_offset: int
    target_offset: int
    weight: int


@dataclass(eq=False, slots=True)
class Cell:
    width: int
    item: int = -1
    """The index of the item, or -1 for a waypoint."""
    steps: list[GridEdge] = field(default_factory=list)
    """The edges that arrive from the row above."""
    x: int = 0


@dataclass(slots=True)
class Grid:
    rows: list[list[Cell]]
    cells: list[Cell]
    """The cell of each item."""
    waypoints: dict[tuple[int, int], list[Cell]]
    """For each (item, outlet), the waypoints of its links, starting at the next rank."""


def build_grid(plan: Plan, items: Sequence[LayoutItem]) -> Grid:
    ranks = plan.ranks
    cells = [Cell(item.reserve, index) for index, item in enumerate(items)]
    grid = Grid([[] for _ in range(max(ranks, default=-1) + 1)], cells, {})
    for cell, rank in zip(cells, ranks, strict=True):
        grid.rows[rank].append(cell)
    links = [link for link, kept in zip(plan.wiring.links, plan.kept, strict=True) if kept]
    main_path = _longest_path(ranks, [(link.source, link.target) for link in links])
    for source, outlet, target, inlet in links:
        above, offset = cells[source], items[source].outlets[outlet]
        weight = _MAIN_PATH_WEIGHT if main_path.get(target) == source else _PLAIN_WEIGHT
        passed = ranks[target] - ranks[source] - 1
        if passed:
            waypoints = grid.waypoints.setdefault((source, outlet), [])
            while len(waypoints) < passed:
                step = GridEdge(above, offset, 0, 1)
                if waypoints:
                    step = GridEdge(waypoints[-1], 0, 0, _WAYPOINT_WEIGHT)
                waypoints.append(Cell(2, steps=[step]))
                grid.rows[ranks[source] + len(waypoints)].append(waypoints[-1])
            above, offset, weight = waypoints[passed - 1], 0, _LAST_WAYPOINT_WEIGHT
        inlets = items[target].inlets
        cells[target].steps.append(GridEdge(above, offset, inlets[inlet] if inlets else 0, weight))
    return grid


def _longest_path(ranks: list[int], pairs: list[tuple[int, int]]) -> dict[int, int]:
    """Map each item on the longest path to the item before it."""
    lengths = [0] * len(ranks)
    previous: dict[int, int] = {}
    for source, target in sorted(pairs, key=lambda pair: ranks[pair[1]]):
        if lengths[source] + 1 > lengths[target]:
            lengths[target], previous[target] = lengths[source] + 1, source
    path = {}
    item = max(range(len(ranks)), key=lengths.__getitem__, default=0)
    while item in previous:
        path[item] = previous[item]
        item = previous[item]
    return path
