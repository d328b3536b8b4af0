"""Decides how a graph is first shown: flat or grouped, and with which boxes open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

from viewer.diagram.borders import Borders
from viewer.diagram.choices import subgroups
from viewer.diagram.layout_node import LayoutNode
from viewer.grouping import Group
from viewer.ir import Graph, Node

_LARGEST_FLAT = 200
_FEWEST_PARTS, _MOST_PARTS = 7, 28
_MOST_BOXES = 48
_BARE_GRAPH = 3


def starts_flat(graph: Graph, borders: Borders) -> bool:
    return next(islice(filter(borders.is_drawn, graph.nodes), _LARGEST_FLAT, None), None) is None


def initially_open(
    parts: Sequence[Group | Node], borders: Borders, picked: Callable[[Group], Group | None]
) -> set[Group]:
    """Open the largest groups until there are enough boxes and no box holds most of the model."""
    shown = borders.drawn(parts)
    total = sum(borders.of(part).drawn if isinstance(part, Group) else 1 for part in shown)
    opened: set[Group] = set()
    count = len(shown)
    closed = [part for part in shown if isinstance(part, Group)]
    while closed:
        group = max(closed, key=lambda group: borders.of(group).drawn)
        closed.remove(group)
        size = borders.of(group).drawn
        if count >= _FEWEST_PARTS and size < total * 2 / 3:
            break
        is_repeat = group.kind == "run"
        inside = borders.drawn((picked(group) or subgroups(group)[0] if is_repeat else group).children)
        added = len(inside) - (not is_repeat)
        is_nearly_all = size > 0.9 * total
        if not group.pattern and count + added <= (_LARGEST_FLAT if is_nearly_all else _MOST_PARTS):
            opened.add(group)
            count += added
            closed += [part for part in inside if isinstance(part, Group)]
    return opened


def small_subgraphs(layout_nodes: list[LayoutNode]) -> set[str]:
    """Choose the nodes to open.

    Control flow is opened while the picture stays small, and function calls only if it is nearly empty.
    """
    opened: set[str] = set()
    shown = len(layout_nodes)
    level, nodes = layout_nodes, sum(layout_node.kind in ("node", "group") for layout_node in layout_nodes)
    while True:
        holders = [u for u in level if u.inside and u.kind == "node"]
        holders = [u for u in holders if u.family != "function" or nodes <= _BARE_GRAPH]
        level = []
        pending = list(holders)
        while pending and shown + len(level) <= _MOST_BOXES:
            holder = pending.pop()
            assert holder.inside is not None
            for layout_node in holder.inside():
                (pending if layout_node.kind == "graph" else level).append(layout_node)
        shown += len(level)
        if not holders or shown > _MOST_BOXES:
            return opened
        nodes += sum(layout_node.kind in ("node", "group") for layout_node in level)
        opened.update(layout_node.key for layout_node in holders)
