"""Sets the pieces of a layout side by side as columns, and routes the links between them.

Such a link turns right below its source, runs along the gutter between two columns, and turns in above its
target. To pass a column it runs above it. It moves sideways only between ranks, so it cannot cross an item.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from viewer.diagram.layout.problem import Layout, LayoutEdge, LayoutItem, Spacing

_LANE, _GUTTER = 7, 12

Points = list[tuple[int, int]]
_Outlet = tuple[int, int]


class Ranks:
    """A finished layout, seen as ranks between which it can be cut."""

    def __init__(
        self,
        layout: Layout,
        items: Sequence[LayoutItem],
        links: Sequence[LayoutEdge],
        ports: tuple[int, int],
        spacing: Spacing,
    ) -> None:
        self.layout, self.items, self.links, self.spacing = layout, items, links, spacing
        self.members = range(ports[0], len(items) - ports[1])
        ends: dict[int, int] = {}
        for index in self.members:
            top, item = layout.tops[index], items[index]
            ends[top] = max(ends.get(top, 0), top + item.height + spacing.label_zone * item.labelled)
        self.tops = sorted(ends)
        self.ends = [ends[top] for top in self.tops]
        """For each rank, the y at which its boxes and labels end."""
        self.rank = {index: bisect_left(self.tops, layout.tops[index]) for index in self.members}
        self.drawn = [index for index, route in enumerate(layout.routes) if route]

    def height(self, first: int, stop: int) -> int:
        return self.ends[stop - 1] - self.tops[first]

    def crossing(self) -> list[int]:
        """Count, for each rank, the outlets whose links a cut above it would cut."""
        reached: dict[_Outlet, list[int]] = defaultdict(list)
        for link in (self.links[index] for index in self.drawn):
            reached[link[:2]] += [self.rank[end] for end in (link.source, link.target) if end in self.rank]
        counts = [0] * len(self.tops)
        for ranks in filter(None, reached.values()):
            for rank in range(min(ranks) + 1, max(ranks) + 1):
                counts[rank] += 1
        return counts


def in_columns(ranks: Ranks, cuts: Sequence[int]) -> Layout:
    """Start a new column at each of the ranks in `cuts`."""
    return _Arrangement(ranks, [0, *cuts]).layout()


@dataclass(eq=False, slots=True)
class _Track:
    """The vertical line of one outlet in one gutter, with the y of each link that joins it from a side."""

    left: list[int] = field(default_factory=list)
    right: list[int] = field(default_factory=list)
    lane: int = 0

    def span(self) -> tuple[int, int]:
        return min(self.left + self.right), max(self.left + self.right)

    def crossings(self, other: _Track) -> int:
        """Count the crossings if the other track lies to the right of this one."""
        (top, bottom), (other_top, other_bottom) = self.span(), other.span()
        return sum(other_top <= y <= other_bottom for y in self.right) + sum(
            top <= y <= bottom for y in other.left
        )


def _assign_lanes(tracks: list[_Track]) -> int:
    """Order a gutter's tracks for few crossings. Return the number of lanes."""
    order: list[_Track] = []
    for track in tracks:
        costs = [0]
        for other in order:
            costs.append(costs[-1] + other.crossings(track) - track.crossings(other))
        order.insert(costs.index(min(costs)), track)
    spans = [track.span() for track in order]
    for place, (track, (top, bottom)) in enumerate(zip(order, spans, strict=True)):
        beside = [i for i in range(place) if spans[i][0] - _GUTTER < bottom and top < spans[i][1] + _GUTTER]
        track.lane = max((order[i].lane + 1 for i in beside), default=0)
    return max((track.lane + 1 for track in order), default=0)


class _Arrangement:
    """Gutter n is on the left of column n. Ports move to the columns that use them."""

    def __init__(self, ranks: Ranks, starts: list[int]) -> None:
        self._ranks, self._starts = ranks, starts
        self._stops = [*starts[1:], len(ranks.tops)]
        self._column = {item: bisect_right(starts, rank) - 1 for item, rank in ranks.rank.items()}
        self._inside: list[int] = []
        self._between: list[int] = []
        for index in ranks.drawn:
            source, _, target, _ = ranks.links[index]
            is_inside = self._column.get(source, -1) == self._column.get(target, -2)
            (self._inside if is_inside else self._between).append(index)
        self._straight = self._straight_links()
        self._routed = [index for index in self._between if index not in self._straight]
        self._landings = self._landings_on_the_left()
        self._above = self._lanes_above()
        self._set_heights()

    def _straight_links(self) -> set[int]:
        """Find for each port a link that can run straight down, from it or to it."""
        ranks, found = self._ranks, {}
        for index in reversed(self._between):
            source, _, target, _ = ranks.links[index]
            if source not in ranks.members and ranks.rank.get(target) in self._starts:
                found[source] = index
            elif target not in ranks.members and ranks.rank.get(source, -2) + 1 in self._stops:
                found[target] = index
        return set(found.values())

    def _landings_on_the_left(self) -> dict[int, int]:
        """Return the x at which each link ends. One from a gutter goes left of the others if it fits."""
        ranks = self._ranks
        landings = {index: ranks.layout.routes[index][-2] for index in ranks.drawn}
        leftmost: dict[int, int] = {}
        for index in sorted([*self._inside, *self._straight], key=lambda index: -landings[index]):
            leftmost[ranks.links[index].target] = landings[index]
        routed: dict[int, list[int]] = defaultdict(list)
        for index in sorted(self._routed, key=lambda index: -landings[index]):
            routed[ranks.links[index].target].append(index)
        for target, indexes in routed.items():
            item = ranks.items[target]
            if item.inlets is None and landings[indexes[0]] > leftmost.get(target, landings[indexes[0]]):
                xs = [leftmost[target] - item.inlet_gap * (place + 1) for place in range(len(indexes))]
                if xs[-1] >= ranks.layout.centres[target] - item.width // 2 + _GUTTER:
                    landings.update(zip(indexes, xs, strict=True))
        return landings

    def _drops_from_above(self, index: int) -> bool:
        """Tell whether a link passes above columns to a first rank, and so needs no gutter at its end."""
        first, last = self._gutters(index)
        return first != last and self._ranks.rank.get(self._ranks.links[index].target) == self._starts[last]

    def _gutters(self, index: int) -> tuple[int | None, int]:
        """Return the gutter in which a link starts (None for an entry port) and that in which it ends."""
        source, _, target, _ = self._ranks.links[index]
        first = self._column[source] + 1 if source in self._column else None
        return first, self._column.get(target, first or 0)

    def _lanes_above(self) -> dict[_Outlet, int]:
        """Return the y at which each outlet's links pass above columns. The longest lie highest."""
        links, spans = self._ranks.links, dict[_Outlet, tuple[int, int]]()
        for index in self._routed:
            first, last = self._gutters(index)
            if first != last:
                outlet = links[index][:2]
                spans[outlet] = (
                    first or 0,
                    max(last + self._drops_from_above(index), spans.get(outlet, (0, 0))[1]),
                )
        levels: dict[_Outlet, int] = {}
        for outlet in sorted(spans, key=lambda outlet: spans[outlet][1] - spans[outlet][0]):
            first, last = spans[outlet]
            below = [
                level
                for other, level in levels.items()
                if spans[other][0] <= last and first <= spans[other][1]
            ]
            levels[outlet] = max(below, default=-1) + 1
        highest = max(levels.values(), default=0)
        return {outlet: _LANE * (1 + highest - level) for outlet, level in levels.items()}

    def _set_heights(self) -> None:
        """Move each rank into its column, with room above and below it for the links that turn there."""
        ranks, routes = self._ranks, self._ranks.layout.routes
        leaving: dict[int, dict[_Outlet, int]] = defaultdict(dict)
        arriving: dict[int, dict[_Outlet, int]] = defaultdict(dict)
        for index in self._routed:
            link = ranks.links[index]
            if link.source in ranks.members:
                leaving[ranks.rank[link.source]][link[:2]] = -routes[index][0]
            if link.target in ranks.members and not self._drops_from_above(index):
                arriving[ranks.rank[link.target]][link[:2]] = self._landings[index]
        approach = ranks.spacing.curve_zone - 2
        head = max(self._above.values(), default=0) + approach
        head += _LANE * max(len(arriving[start]) for start in self._starts)
        self._shifts: list[int] = []
        self._turns_out: dict[_Outlet, int] = {}
        self._turns_in: dict[tuple[int, _Outlet], int] = {}
        self._height = shift = bottom = 0
        for rank, (top, end) in enumerate(zip(ranks.tops, ranks.ends, strict=True)):
            room = approach + _LANE * len(arriving[rank]) if arriving[rank] else _LANE
            shift = head - top if rank in self._starts else max(shift, bottom + room - top)
            self._shifts.append(shift)
            # The link that is nearest to its gutter turns nearest to its box, so that they do not cross.
            for lane, outlet in enumerate(sorted(arriving[rank], key=arriving[rank].__getitem__)):
                self._turns_in[rank, outlet] = top + shift - approach - _LANE * lane
            bottom = end + shift
            for outlet in sorted(leaving[rank], key=leaving[rank].__getitem__):
                bottom = self._turns_out[outlet] = bottom + _LANE
            self._height = max(self._height, bottom + _LANE)

    def _turns(self, index: int) -> list[tuple[int, int, int]]:
        """List the gutters in which a link runs, each with the y at which it joins and leaves."""
        link, (first, last) = self._ranks.links[index], self._gutters(index)
        outlet, rank = link[:2], self._ranks.rank.get(link.target)
        up = [] if first is None or first == last else [(first, self._turns_out[outlet], self._above[outlet])]
        if self._drops_from_above(index):
            return up
        end = self._height if rank is None else self._turns_in[rank, outlet]
        return [*up, (last, (self._turns_out if first == last else self._above)[outlet], end)]

    def _extents(self) -> list[tuple[int, int]]:
        ranks, xs = self._ranks, [list[int]() for _ in self._starts]
        for item, column in self._column.items():
            centre, half = ranks.layout.centres[item], ranks.items[item].reserve // 2
            xs[column] += centre - half, centre + half
        for index in self._inside:
            xs[self._column[ranks.links[index].source]] += ranks.layout.routes[index][::2]
        return [(min(each), max(each)) for each in xs]

    def _tracks(self) -> list[dict[_Outlet, _Track]]:
        tracks: list[dict[_Outlet, _Track]] = [defaultdict(_Track) for _ in range(len(self._starts) + 1)]
        for index in self._routed:
            for gutter, start, end in self._turns(index):
                track = tracks[gutter][self._ranks.links[index][:2]]
                track.left.append(start)
                track.right.append(end)
        return tracks

    def layout(self) -> Layout:
        ranks, old, tracks = self._ranks, self._ranks.layout, self._tracks()
        lanes = [_assign_lanes(list(each.values())) for each in tracks]
        gutters, moves, bounds, x = [0], [], [], 0
        for column, (low, high) in enumerate(self._extents()):
            if column or lanes[0]:
                x = gutters[-1] + _LANE * max(lanes[column] - 1, 0) + _GUTTER
            moves.append(x - low)
            bounds.append((x - _GUTTER // 2, x + high - low + _GUTTER // 2))
            gutters.append(x + high - low + _GUTTER)
        width = gutters[-1] + (_LANE * (lanes[-1] - 1) if lanes[-1] else -_GUTTER)

        centres, rooms = [0] * len(old.centres), old.rooms.copy()
        tops = [self._height * (item >= ranks.members.stop) for item in range(len(centres))]
        for item, column in self._column.items():
            move, (left, right) = moves[column], bounds[column]
            centres[item] = old.centres[item] + move
            tops[item] = old.tops[item] + self._shifts[ranks.rank[item]]
            rooms[item] = max(rooms[item][0] + move, left), min(rooms[item][1] + move, right)

        routes, ports = self._routes(tracks, gutters, moves)
        for port, x in ports.items():
            centres[port] = x
        return Layout(width, self._height, centres, tops, [flattened(route) for route in routes], rooms)

    def _routes(
        self, tracks: list[dict[_Outlet, _Track]], gutters: list[int], moves: list[int]
    ) -> tuple[list[Points], dict[int, int]]:
        """Return each link's route and each port's x, given each gutter's x and how far each column moves."""
        ranks, old = self._ranks, self._ranks.layout

        def moved(item: int, x: int, y: int) -> tuple[int, int]:
            return x + moves[self._column[item]], y + self._shifts[bisect_left(ranks.ends, y)]

        routes: list[Points] = [[] for _ in ranks.links]
        for index in self._inside:
            routes[index] = [moved(ranks.links[index].source, *p) for p in points_of(old.routes[index])]
        ports: dict[int, int] = {}
        for index in [*sorted(self._straight), *self._routed]:
            link, route = ranks.links[index], old.routes[index]
            turns = [] if index in self._straight else self._turns(index)
            points = [(gutters[g] + _LANE * tracks[g][link[:2]].lane, y) for g, *ys in turns for y in ys]
            start = moved(link.source, *route[:2]) if link.source in ranks.members else None
            end = (
                moved(link.target, self._landings[index], route[-1]) if link.target in ranks.members else None
            )
            known = [point for point in (start, *points, end) if point]
            start = start or (ports.setdefault(link.source, known[0][0]), 0)
            end = end or (ports.setdefault(link.target, known[-1][0]), self._height)
            if not points and index not in self._straight:
                points = [(end[0], self._above[link[:2]])]
            if points:
                points = [(start[0], points[0][1]), *points, (end[0], points[-1][1])]
            routes[index] = [point for point, _ in groupby([start, *points, end])]
        return routes, ports


def points_of(route: list[int]) -> Points:
    return list(zip(route[::2], route[1::2], strict=True))


def flattened(points: Points) -> list[int]:
    return [number for point in points for number in point]
