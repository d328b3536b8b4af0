"""Computes a layered layout of one cluster: takes sized items and links, returns positions and routes.

This package knows nothing about models. `plan` needs only the links, so a cluster learns which links are
drawn before its nested clusters are sized. `place` then needs the sizes. Both cache their results, so
identical clusters share one layout.
"""

from __future__ import annotations

from functools import lru_cache

from viewer.diagram.layout.bands import position_cells
from viewer.diagram.layout.grid import build_grid
from viewer.diagram.layout.problem import Layout, LayoutEdge, LayoutGraph, LayoutItem, Plan, Spacing
from viewer.diagram.layout.rank import keep_links, rank_items
from viewer.diagram.layout.route import route

__all__ = ["Layout", "LayoutEdge", "LayoutGraph", "LayoutItem", "Plan", "Spacing", "place", "plan"]


@lru_cache(maxsize=1024)
def plan(wiring: LayoutGraph) -> Plan:
    ranks = rank_items(wiring)
    return Plan(wiring, ranks, keep_links(wiring, ranks))


@lru_cache(maxsize=1024)
def place(
    planned: Plan, items: tuple[LayoutItem, ...], links: tuple[LayoutEdge, ...], spacing: Spacing
) -> Layout:
    """Position the items and route the links, which are the planned links with their inlets."""
    planned = Plan(planned.wiring._replace(links=links), planned.ranks, planned.kept)
    grid = build_grid(planned, items)
    position_cells(grid)
    return route(planned, items, grid, spacing)
