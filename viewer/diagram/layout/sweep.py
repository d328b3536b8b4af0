"""The simple placement, in linear time: each cell as near as it can get to what feeds it."""

from __future__ import annotations

import itertools

from viewer.diagram.layout.grid import CELL_GAP, Cell


def position_by_sweep(above: list[Cell], rows: list[list[Cell]]) -> None:
    for row in rows:
        fed = {cell: _wish(cell) for cell in row if cell.steps}
        beside = max(fed.values(), default=(above[0].x + above[-1].x) / 2 if above else 0.0)
        wishes = {cell: fed.get(cell, beside) for cell in row}
        ordered = sorted(row, key=wishes.__getitem__)
        gaps = [(a.width + b.width) // 2 + CELL_GAP for a, b in itertools.pairwise(ordered)]
        for cell, x in zip(ordered, spread([wishes[cell] for cell in ordered], gaps), strict=True):
            cell.x = x
        above = ordered


def _wish(cell: Cell) -> float:
    pull = sum((step.source.x + step.source_offset - step.target_offset) * step.weight for step in cell.steps)
    return pull / sum(step.weight for step in cell.steps)


def spread(wishes: list[float], gaps: list[int]) -> list[int]:
    """The positions nearest to the wishes, in their order, with at least these gaps between them."""
    offsets = [0]
    for gap in gaps:
        offsets.append(offsets[-1] + gap)
    # Neighbours that would collide pool into a block, which sits at their mean wish.
    blocks: list[tuple[float, int]] = []
    for wish, offset in zip(wishes, offsets, strict=False):
        total, size = wish - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / size:
            other_total, other_size = blocks.pop()
            total, size = total + other_total, size + other_size
        blocks.append((total, size))
    starts = [round(total / size) for total, size in blocks for _ in range(size)]
    return [start + offset for start, offset in zip(starts, offsets, strict=False)]
