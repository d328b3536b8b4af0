"""Which boxes start open."""

from __future__ import annotations

from viewer.diagram.unit import Unit

_MOST_BOXES = 48
_BARE_GRAPH = 3


def open_by_default(units: list[Unit]) -> set[str]:
    """Whole levels of control flow while the picture stays small; calls only where it would be bare."""
    opened: set[str] = set()
    shown = len(units)
    level, nodes = units, sum(unit.kind == "node" for unit in units)
    while True:
        holders = [u for u in level if u.inside and (u.family != "function" or nodes <= _BARE_GRAPH)]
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
        nodes += sum(unit.kind == "node" for unit in level)
        opened.update(unit.key for unit in holders)
