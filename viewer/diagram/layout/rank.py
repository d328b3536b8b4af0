"""Plans a layout: assigns each item a rank (its row), and chooses the links that are drawn in full."""

from __future__ import annotations

from collections import Counter

from viewer.diagram.layout.problem import LayoutGraph

_MOST_PASSING, _LONGEST_SPAN = 10, 40
_FEW_PASSING, _LONGEST_LONE_SPAN = 4, 120
_HUB_CONSUMERS, _LONGEST_HUB_SPAN = 8, 6
_MOST_ARRIVING = 48
_MOST_WAYPOINTS = 100_000
"""Bounds the time of a layout that keeps its long links."""
_WIDEST_RANK = 32
_LONGEST_RISE = 14
"""An item that could move up by more ranks than this stays near its consumer, like a layer's mask slice."""


_Neighbours = list[list[int]]
"""For each item, the items that it reads, or those that read it."""


def keep_links(wiring: LayoutGraph, ranks: list[int]) -> list[bool]:
    """Keep links, shortest first, while there is room. Masks would otherwise cross every rank.

    Links from one outlet share a route, which counts once.
    """
    links = wiring.links
    spans = [ranks[link.target] - ranks[link.source] for link in links]
    consumers = Counter(link[:2] for link in links)
    arriving = [0] * len(ranks)
    passing = [0] * (max(ranks, default=0) + 1)
    route_ends: dict[tuple[int, int], int] = {}
    kept = [False] * len(links)
    waypoints = 0
    for index in sorted(range(len(links)), key=spans.__getitem__):
        source, outlet, target, _ = links[index]
        span = spans[index]
        if target >= wiring.count - wiring.exits:
            # The edge continues outside the cluster, where it would otherwise seem to have no source.
            kept[index] = True
            continue
        if span <= 0 or arriving[target] >= _MOST_ARRIVING:
            continue
        start, end = route_ends.get((source, outlet), ranks[source] + 1), ranks[target]
        if wiring.keeps_long_links:
            if waypoints + end - start > _MOST_WAYPOINTS:
                continue
            waypoints += end - start
            route_ends[source, outlet] = end
        elif span > 1:
            most_consumers = _HUB_CONSUMERS if span > _LONGEST_HUB_SPAN else _WIDEST_RANK
            if span > _LONGEST_LONE_SPAN or consumers[source, outlet] > most_consumers:
                continue
            limit = _MOST_PASSING if span <= _LONGEST_SPAN else _FEW_PASSING
            if max(passing[start:end], default=0) >= limit:
                continue
            passing[start:end] = [count + 1 for count in passing[start:end]]
            route_ends[source, outlet] = end
        kept[index] = True
        arriving[target] += 1
    return kept


def rank_items(wiring: LayoutGraph) -> list[int]:
    """Return each item's rank. Every link points to a higher rank, except links that close a cycle."""
    first, end = wiring.entries, wiring.count - wiring.exits
    before: _Neighbours = [[] for _ in range(wiring.count)]
    fed_by_entry = set()
    for source, target in dict.fromkeys((link.source, link.target) for link in wiring.links):
        if source < first:
            fed_by_entry.add(target)
        elif target < end:
            before[target].append(source)
    order = _depth_first_order(range(first, end), before)
    after: _Neighbours = [[] for _ in range(wiring.count)]
    for item in order:
        for source in before[item]:
            after[source].append(item)

    ranks = _as_late_as_possible(order, before, after)
    _raise_short_branches(order, before, after, fed_by_entry, ranks)
    _wrap_wide_ranks(order, before, after, fed_by_entry, ranks)

    used = sorted({ranks[item] for item in order})
    packed = {rank: index + (first > 0) for index, rank in enumerate(used)}
    last = len(used) + (first > 0)
    return [0] * first + [packed[ranks[item]] for item in range(first, end)] + [last] * wiring.exits


def _depth_first_order(items: range, before: _Neighbours) -> list[int]:
    """Order items with producers first, branch by branch. Remove links that close a cycle from `before`."""
    read = {source for item in items for source in before[item]}
    unseen, active, done = 0, 1, 2
    states = [unseen] * len(before)
    order = []
    # Items that no sink reaches are on a cycle, which is best entered at its last item.
    for root in [item for item in items if item not in read] + list(reversed(items)):
        if states[root] != unseen:
            continue
        states[root] = active
        stack = [(root, iter(tuple(before[root])))]
        while stack:
            item, sources = stack[-1]
            for source in sources:
                if states[source] == active:
                    before[item].remove(source)
                elif states[source] == unseen:
                    states[source] = active
                    stack.append((source, iter(tuple(before[source]))))
                    break
            else:
                states[item] = done
                order.append(item)
                stack.pop()
    return order


def _as_late_as_possible(order: list[int], before: _Neighbours, after: _Neighbours) -> list[int]:
    ranks = [0] * len(before)
    for item in order:
        if before[item]:
            ranks[item] = max([ranks[source] for source in before[item]]) + 1
    for item in reversed(order):
        if after[item]:
            ranks[item] = min([ranks[target] for target in after[item]]) - 1
    return ranks


def _raise_short_branches(
    order: list[int], before: _Neighbours, after: _Neighbours, fed_by_entry: set[int], ranks: list[int]
) -> None:
    """Start parallel branches at the same rank. Items without inputs stay just above their consumers."""
    for item in order:
        anchors = [ranks[source] for source in before[item] if before[source] or source in fed_by_entry]
        if anchors:
            highest = max(anchors) + 1
        elif item in fed_by_entry:
            highest = 1 if before[item] else 0
        else:
            continue
        if not after[item] or ranks[item] - highest <= _LONGEST_RISE:
            ranks[item] = highest
    for item in order:
        if after[item] and not before[item] and item not in fed_by_entry:
            ranks[item] = min([ranks[target] for target in after[item]]) - 1


def _wrap_wide_ranks(
    order: list[int], before: _Neighbours, after: _Neighbours, fed_by_entry: set[int], ranks: list[int]
) -> None:
    """Move items that do not fit in their rank, and their consumers, down to the next rank with room."""
    filled: Counter[int] = Counter()
    next_free: dict[int, int] = {}
    for item in order:
        rank = max([ranks[item], *[ranks[source] + 1 for source in before[item]]])
        full = []
        while rank in next_free:
            full.append(rank)
            rank = next_free[rank]
        next_free.update(dict.fromkeys(full, rank))
        ranks[item] = rank
        filled[rank] += 1
        if filled[rank] == _WIDEST_RANK:
            next_free[rank] = rank + 1
    if not next_free:
        return
    for item in order:
        if after[item] and not before[item] and item not in fed_by_entry:
            rank = min(ranks[target] for target in after[item]) - 1
            if filled[rank] < 2 * _WIDEST_RANK:
                filled[ranks[item]] -= 1
                filled[rank] += 1
                ranks[item] = rank
