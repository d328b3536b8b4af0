"""Rearranges a finished layout: chooses where to cut it into columns, or moves its entry ports aside."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

from viewer.diagram.layout.columns import Ranks, flattened, in_columns, points_of
from viewer.diagram.layout.problem import Layout, LayoutEdge

_MOST_COLUMNS, _MOST_RANKS, _MOST_CROSSING = 3, 40, 5
_MOST_UNEVEN = 3
_CROSSING_COST = 60
"""One more link between two columns is as bad as this many pixels of height."""
_CUTS_TRIED = 12
PORT_PITCH, _PORT_CURVE = 10, 20


def with_entries_before(layout: Layout, links: Sequence[LayoutEdge], entries: int, limit: int) -> Layout:
    """Move the entry ports to the left of x = `limit`, keeping their order."""
    if all(x <= limit for x in layout.centres[:entries]):
        return layout
    centres = layout.centres.copy()
    for port in sorted(range(entries), key=lambda port: -centres[port]):
        centres[port] = min(centres[port], limit)
        limit = centres[port] - PORT_PITCH
    routes = []
    for link, route in zip(links, layout.routes, strict=True):
        points = [(x, y + _PORT_CURVE) for x, y in points_of(route)]
        if points and link.source < entries:
            # A link that turns aside at once makes one curve, not two.
            turns = len(points) > 2 and points[1] == points[0]
            points = [(centres[link.source], 0), *points[2 * turns :]]
        routes.append(flattened(points))
    tops = [top + _PORT_CURVE * (item >= entries) for item, top in enumerate(layout.tops)]
    return replace(layout, height=layout.height + _PORT_CURVE, centres=centres, tops=tops, routes=routes)


def even_cuts(ranks: Ranks, count: int) -> tuple[int, ...]:
    """Choose the ranks that start each further column, so that columns are even and few links are cut."""
    total, crossing = len(ranks.tops), ranks.crossing()
    ideal = ranks.height(0, total) / count

    def cost(start: int, stop: int) -> float:
        return 4 * (ranks.height(start, stop) - ideal) ** 2 / ideal + _CROSSING_COST / 2 * crossing[start]

    best: dict[int, tuple[float, tuple[int, ...]]] = {0: (0, ())}
    for column in range(1, count + 1):
        # Each column needs a rank of its own.
        first, last = min(best) + 1, total - count + column
        near = min(max(bisect_right(ranks.tops, ranks.tops[0] + column * ideal), first), last)
        stops = range(max(near - _CUTS_TRIED // 2, first), min(near + _CUTS_TRIED // 2, last) + 1)
        best = {
            stop: min(
                (paid + cost(at, stop), (*cuts, stop)) for at, (paid, cuts) in best.items() if at < stop
            )
            for stop in (stops if column < count else [total])
        }
    return best[total][1][:-1]


def wrapped_within(ranks: Ranks, width: int, height: int) -> Iterator[Layout]:
    """Yield for two and for three columns the best layout within this size, if there is one."""
    total = len(ranks.tops)
    if total > _MOST_RANKS:
        return
    crossing = ranks.crossing()
    possible = [rank for rank in range(1, total) if crossing[rank] <= _MOST_CROSSING]
    for count in range(1, _MOST_COLUMNS):
        costs = {}
        for cuts in combinations(possible, count):
            pieces = list(pairwise((0, *cuts, total)))
            heights = [ranks.height(*piece) for piece in pieces]
            tallest = max(heights)
            is_even = min(heights) * _MOST_UNEVEN >= tallest
            if tallest <= height and is_even and all(end - start > 1 for start, end in pieces):
                costs[cuts] = tallest + _CROSSING_COST * sum(crossing[rank] for rank in cuts)
        for cuts in sorted(costs, key=costs.__getitem__)[:_CUTS_TRIED]:
            layout = in_columns(ranks, cuts)
            if layout.width <= width and layout.height <= height:
                yield layout
                break
