"""Cuts a grid into bands of rows that are small enough for Graphviz, and joins their layouts.

Each band is laid out with the finished row above it held fixed, and with a few rows after its end. Order and
position therefore continue from band to band, and the joins are not visible.
"""

from __future__ import annotations

import itertools
import time

from viewer.diagram.layout.dot import position_with_dot
from viewer.diagram.layout.grid import CELL_GAP, Cell, Grid

_BAND_CELLS = 160
_LOOK_AHEAD_ROWS, _LOOK_AHEAD_CELLS = 4, 48
_MOST_STEPS = 700
"""A band with more edges is not given to Graphviz, which could take very long and cannot be interrupted."""
_BASE_SECONDS, _SECONDS_PER_CELL = 2.0, 0.0004


def position_by_sweep(above: list[Cell], rows: list[list[Cell]]) -> None:
    """Place each cell as near as possible to its sources, in linear time. Used when Graphviz is not."""
    for row in rows:
        fed = {cell: _preferred_x(cell) for cell in row if cell.steps}
        beside = max(fed.values(), default=(above[0].x + above[-1].x) / 2 if above else 0.0)
        preferred = {cell: fed.get(cell, beside) for cell in row}
        ordered = sorted(row, key=preferred.__getitem__)
        gaps = [(a.width + b.width) // 2 + CELL_GAP for a, b in itertools.pairwise(ordered)]
        for cell, x in zip(ordered, spread([preferred[cell] for cell in ordered], gaps), strict=True):
            cell.x = x
        above = ordered


def _preferred_x(cell: Cell) -> float:
    pull = sum((step.source.x + step.source_offset - step.target_offset) * step.weight for step in cell.steps)
    return pull / sum(step.weight for step in cell.steps)


def spread(preferred: list[float], gaps: list[int]) -> list[int]:
    """Return the positions nearest to the preferred ones that keep their order and these minimum gaps."""
    offsets = list(itertools.accumulate(gaps, initial=0))
    # Neighbours that would overlap merge into a block, which is placed at their mean preferred position.
    blocks: list[tuple[float, int]] = []
    for target, offset in zip(preferred, offsets, strict=False):
        total, size = target - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / size:
            other_total, other_size = blocks.pop()
            total, size = total + other_total, size + other_size
        blocks.append((total, size))
    starts = [round(total / size) for total, size in blocks for _ in range(size)]
    return [start + offset for start, offset in zip(starts, offsets, strict=False)]


def position_cells(grid: Grid) -> None:
    """Set each cell's x, and sort each row by x."""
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
    """Return where a band ends: after the narrowest row in the second half of the rows that fit."""
    cells, best, fewest = 0, start + 1, _BAND_CELLS * 100
    for index in range(start, len(rows)):
        if index > start and _has_no_incoming(rows[index]):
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
        if cells > _LOOK_AHEAD_CELLS or _has_no_incoming(row):
            break
        end += 1
    return end


def _has_no_incoming(row: list[Cell]) -> bool:
    return not any(cell.steps for cell in row)
