"""Cuts a grid into bands that are small enough for Graphviz, and joins their layouts.

Each band starts from the finished row above it, held fixed, and looks a few rows past its own end.
Order and position therefore carry over, and no seam shows.
"""

from __future__ import annotations

import time

from viewer.diagram.layout.dot import position_with_dot
from viewer.diagram.layout.grid import Cell, Grid
from viewer.diagram.layout.sweep import position_by_sweep

_BAND_CELLS = 160
_LOOK_AHEAD_ROWS, _LOOK_AHEAD_CELLS = 4, 48
_MOST_STEPS = 700
"""Past this, a band is a tangle on which Graphviz could take any time, and it cannot be stopped."""
_BASE_SECONDS, _SECONDS_PER_CELL = 2.0, 0.0004


def position_cells(grid: Grid) -> None:
    """Sets each cell's x, and sorts each row by it."""
    rows = grid.rows
    deadline = time.process_time() + _BASE_SECONDS + _SECONDS_PER_CELL * sum(map(len, rows))
    start = 0
    while start < len(rows):
        end = _band_end(rows, start)
        above = rows[start - 1] if start else []
        band = rows[start : _look_ahead_end(rows, end)]
        steps = sum(len(cell.steps) for row in band for cell in row)
        is_for_dot = 0 < steps <= _MOST_STEPS and time.process_time() < deadline
        if not (is_for_dot and position_with_dot(above, band)):
            position_by_sweep(above, rows[start:end])
        for row in rows[start:end]:
            row.sort(key=lambda cell: cell.x)
        start = end


def _band_end(rows: list[list[Cell]], start: int) -> int:
    """After the narrowest row in the later half of what fits."""
    cells, best, fewest = 0, start + 1, _BAND_CELLS * 100
    for index in range(start, len(rows)):
        if index > start and _is_loose(rows[index]):
            return index
        cells += len(rows[index])
        if cells > _BAND_CELLS:
            return best if fewest < _BAND_CELLS else max(index, start + 1)
        if cells > _BAND_CELLS // 2 and len(rows[index]) <= fewest:
            best, fewest = index + 1, len(rows[index])
    return len(rows)


def _look_ahead_end(rows: list[list[Cell]], end: int) -> int:
    cells = 0
    for row in rows[end : end + _LOOK_AHEAD_ROWS]:
        cells += len(row)
        if cells > _LOOK_AHEAD_CELLS or _is_loose(row):
            break
        end += 1
    return end


def _is_loose(row: list[Cell]) -> bool:
    return not any(cell.steps for cell in row)
