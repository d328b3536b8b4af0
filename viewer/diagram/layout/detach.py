"""Chooses the links that are drawn in full. Masks and shared values would otherwise cross every rank."""

from __future__ import annotations

from collections import Counter

from viewer.diagram.layout.problem import LayoutGraph
from viewer.diagram.layout.rank import WIDEST_RANK

_MOST_PASSING, _LONGEST_SPAN = 10, 40
_FEW_PASSING, _LONGEST_LONE_SPAN = 4, 120
_HUB_CONSUMERS, _LONGEST_HUB_SPAN = 8, 6
_MOST_ARRIVING = 48


def keep_links(wiring: LayoutGraph, ranks: list[int]) -> list[bool]:
    """Keep links, shortest first, while there is room. Links from one outlet share a route and count once."""
    links = wiring.links
    spans = [ranks[link.target] - ranks[link.source] for link in links]
    consumers = Counter(link[:2] for link in links)
    arriving = [0] * len(ranks)
    passing = [0] * (max(ranks, default=0) + 1)
    route_ends: dict[tuple[int, int], int] = {}
    kept = [False] * len(links)
    for index in sorted(range(len(links)), key=spans.__getitem__):
        source, outlet, target, _ = links[index]
        span = spans[index]
        if target >= wiring.count - wiring.exits:
            # The edge continues outside the cluster, where it would otherwise seem to have no source.
            kept[index] = True
            continue
        if not 0 < span <= _LONGEST_LONE_SPAN or arriving[target] >= _MOST_ARRIVING:
            continue
        if span > 1:
            if consumers[source, outlet] > (_HUB_CONSUMERS if span > _LONGEST_HUB_SPAN else WIDEST_RANK):
                continue
            start, end = route_ends.get((source, outlet), ranks[source] + 1), ranks[target]
            limit = _MOST_PASSING if span <= _LONGEST_SPAN else _FEW_PASSING
            if max(passing[start:end], default=0) >= limit:
                continue
            passing[start:end] = [count + 1 for count in passing[start:end]]
            route_ends[source, outlet] = end
        kept[index] = True
        arriving[target] += 1
    return kept
