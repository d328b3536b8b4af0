"""How a graph starts: flat or grouped, and which boxes are open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

from viewer.diagram.borders import Borders
from viewer.diagram.choices import subgroups
from viewer.diagram.unit import LayoutNode
from viewer.grouping import Group
from viewer.ir import Graph, Node

_LARGEST_FLAT = 200
_FEWEST_PARTS, _MOST_PARTS = 7, 28
_MOST_BOXES = 48
_BARE_GRAPH = 3


def starts_flat(graph: Graph, borders: Borders) -> bool:
    return next(islice(filter(borders.is_drawn, graph.nodes), _LARGEST_FLAT, None), None) is None


def architecture(
    parts: Sequence[Group | Node], borders: Borders, picked: Callable[[Group], Group | None]
) -> set[Group]:
    """Opens the largest groups until no box holds most of the model and there is something to see."""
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
        is_run = group.kind == "run"
        inside = borders.drawn((picked(group) or subgroups(group)[0] if is_run else group).children)
        added = len(inside) - (not is_run)
        is_nearly_all = size > 0.9 * total
        if not group.pattern and count + added <= (_LARGEST_FLAT if is_nearly_all else _MOST_PARTS):
            opened.add(group)
            count += added
            closed += [part for part in inside if isinstance(part, Group)]
    return opened


def small_bodies(units: list[LayoutNode]) -> set[str]:
    """Whole levels of control flow while the picture stays small; calls only where it would be bare."""
    opened: set[str] = set()
    shown = len(units)
    level, nodes = units, sum(unit.kind in ("node", "group") for unit in units)
    while True:
        holders = [u for u in level if u.inside and u.kind == "node"]
        holders = [u for u in holders if u.family != "function" or nodes <= _BARE_GRAPH]
        level = []
        pending = list(holders)
        while pending and shown + len(level) <= _MOST_BOXES:
            holder = pending.pop()
            assert holder.inside is not None
            for unit in holder.inside():
                (pending if unit.kind == "graph" else level).append(unit)
        shown += len(level)
        if not holders or shown > _MOST_BOXES:
            return opened
        nodes += sum(unit.kind in ("node", "group") for unit in level)
        opened.update(unit.key for unit in holders)
