"""Rearranges a finished layout: wraps its ranks into columns, or moves its entry ports aside."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

from viewer.diagram.layout.problem import Layout, LayoutEdge, LayoutItem, Spacing

_MOST_COLUMNS, _MOST_RANKS, _MOST_CROSSING = 3, 40, 5
_MOST_UNEVEN = 3
_LANE, _GUTTER, _APPROACH = 7, 10, 10
_CROSSING_COST = 60
"""One more link between two columns is as bad as this many pixels of height."""
_CUTS_TRIED = 12
PORT_PITCH, _PORT_CURVE = 10, 20

Points = list[tuple[int, int]]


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
        points = [(x, y + _PORT_CURVE) for x, y in _points(route)]
        if points and link.source < entries:
            # A link that turns aside at once makes one curve, not two.
            turns = len(points) > 2 and points[1] == points[0]
            points = [(centres[link.source], 0), *points[2 * turns :]]
        routes.append(_flat(points))
    tops = [top + _PORT_CURVE * (item >= entries) for item, top in enumerate(layout.tops)]
    return replace(layout, height=layout.height + _PORT_CURVE, centres=centres, tops=tops, routes=routes)


class Columns:
    """Cuts a layout between ranks, and sets the pieces side by side.

    A link that is cut leaves its column at the bottom, runs up between the columns, and enters the next one
    at the top. Ports move to the column that uses them.
    """

    def __init__(
        self,
        layout: Layout,
        items: Sequence[LayoutItem],
        links: Sequence[LayoutEdge],
        ports: tuple[int, int],
        spacing: Spacing,
    ) -> None:
        self._layout, self._items, self._links = layout, items, links
        self._members = range(ports[0], len(items) - ports[1])
        self._ends: dict[int, int] = {}
        """For the top of each rank, the y at which its boxes and labels end."""
        for index in self._members:
            top, item = layout.tops[index], items[index]
            end = top + item.height + spacing.label_zone * item.labelled
            self._ends[top] = max(self._ends.get(top, 0), end)
        self._tops = sorted(self._ends)
        self._drawn = [index for index, route in enumerate(layout.routes) if route]
        self._spans = {index: self._span(links[index]) for index in self._drawn}

    def wrapped(self, width: int, height: int) -> Iterator[Layout]:
        """Yield for each number of columns the best layout within this size, if there is one."""
        exits = [self._links[i].target for i in self._drawn if self._links[i].target >= self._members.stop]
        ranks = len(self._tops)
        if ranks > _MOST_RANKS or len(set(exits)) < len(exits):
            return
        crossing = [len(self._crossing(top)) for top in self._tops]
        possible = [rank for rank in range(1, ranks) if crossing[rank] <= _MOST_CROSSING]
        for count in range(1, _MOST_COLUMNS):
            costs = {}
            for cuts in combinations(possible, count):
                pieces = list(pairwise((0, *cuts, ranks)))
                heights = [self._ends[self._tops[end - 1]] - self._tops[start] for start, end in pieces]
                tallest = max(heights)
                is_even = min(heights) * _MOST_UNEVEN >= tallest
                if tallest <= height and is_even and all(end - start > 1 for start, end in pieces):
                    costs[cuts] = tallest + _CROSSING_COST * sum(crossing[rank] for rank in cuts)
            for cuts in sorted(costs, key=costs.__getitem__)[:_CUTS_TRIED]:
                layout = self._arranged(cuts)
                if layout.width <= width and layout.height <= height:
                    yield layout
                    break

    def _span(self, link: LayoutEdge) -> tuple[int, int]:
        """Return the tops of the first and the last rank in whose columns a link is drawn."""
        tops = self._layout.tops
        start = tops[link.source]
        if link.source < self._members.start:
            start = min(tops[self._links[i].target] for i in self._drawn if self._links[i][0] == link.source)
        return start, tops[link.target] if link.target in self._members else start

    def _crossing(self, top: int) -> dict[tuple[int, int], int]:
        """Map each outlet whose links are cut above a rank to one of those links."""
        return {self._links[i][:2]: i for i, (start, end) in self._spans.items() if start < top <= end}

    def _piece(self, link: int, top: int, end: int) -> Points:
        """Return the part of a route between two heights, at both of which it runs straight down."""
        points = _points(self._layout.routes[link])
        before, after = [p for p in points if p[1] < top], [p for p in points if p[1] > end]
        piece = points[len(before) : len(points) - len(after)]
        if before:
            piece.insert(0, (points[len(before)][0], top))
        return [*piece, (piece[-1][0], end)] if after else piece

    def _arranged(self, cuts: tuple[int, ...]) -> Layout:
        layout, items, links = self._layout, self._items, self._links
        starts = [self._tops[rank] for rank in (0, *cuts)]
        ends = [self._ends[self._tops[rank - 1]] for rank in (*cuts, len(self._tops))]
        crossings = [self._crossing(top) for top in starts[1:]]
        head = max(starts[0], 2 * _APPROACH + _LANE * max(map(len, crossings)))
        centres, tops, rooms = layout.centres.copy(), layout.tops.copy(), layout.rooms.copy()
        routes: list[Points] = [[] for _ in links]
        left = height = 0
        for column, (top, end) in enumerate(zip(starts, ends, strict=True)):
            members = [index for index in self._members if top <= layout.tops[index] <= end]
            pieces = {
                link: self._piece(link, top - _APPROACH + 1, end)
                for link, span in self._spans.items()
                if bisect_right(starts, span[0]) <= column + 1 <= bisect_right(starts, span[1])
            }
            xs = [x for piece in pieces.values() for x, _ in piece]
            xs += [layout.centres[i] + side * (items[i].reserve // 2) for i in members for side in (-1, 1)]
            dx, dy, right = left - min(xs), head - top, left + max(xs) - min(xs)
            for index in members:
                centres[index], tops[index] = centres[index] + dx, tops[index] + dy
                low, high = rooms[index]
                rooms[index] = max(low + dx, left - _GUTTER // 2), min(high + dx, right + _GUTTER // 2)
            for link, piece in pieces.items():
                moved = [(x + dx, y + dy) for x, y in piece]
                if routes[link]:
                    routes[link].append((moved[0][0], routes[link][-1][1]))
                routes[link] += moved
            leaving = crossings[column] if column < len(crossings) else {}
            # The rightmost link turns first, so that the links do not cross each other.
            lanes = sorted(leaving, key=lambda outlet: -routes[leaving[outlet]][-1][0])
            for link in pieces:
                if leaving and self._spans[link][1] > end:
                    lane = _LANE * lanes.index(links[link][:2])
                    x, y = right + _GUTTER + lane, end + dy + _LANE + lane
                    routes[link] += [(routes[link][-1][0], y), (x, y), (x, _LANE + lane)]
            height = max(height, end + dy + _LANE * (len(lanes) + 1))
            left = right + 2 * _GUTTER + _LANE * max(len(lanes) - 1, 0)
        self._attach_ports(routes, centres, tops, height)
        return Layout(right, height, centres, tops, [_flat(route) for route in routes], rooms)

    def _attach_ports(self, routes: list[Points], centres: list[int], tops: list[int], height: int) -> None:
        entries: dict[int, int] = {}
        for index in range(len(centres)):
            if index not in self._members:
                centres[index], tops[index] = 0, height * (index >= self._members.stop)
        for link, route in zip(self._links, routes, strict=True):
            if route and link.source < self._members.start:
                centres[link.source] = entries.setdefault(link.source, route[0][0])
                route.insert(0, (centres[link.source], 0))
            if route and link.target >= self._members.stop:
                centres[link.target] = route[-1][0]
                route.append((route[-1][0], height))


def _points(route: list[int]) -> Points:
    return list(zip(route[::2], route[1::2], strict=True))


def _flat(points: Points) -> list[int]:
    return [number for point in points for number in point]
