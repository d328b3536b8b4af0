"""Groups the boxes of a level that repeat in turn, such as A B A B, so that they form a repeat group."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from viewer.grouping.builder import GroupBuilder, Item, Level
from viewer.grouping.group import Group
from viewer.grouping.periods import periodic_spans
from viewer.grouping.structural_hash import StructuralHash

_LONGEST_PERIOD = 96
_INDEXED = re.compile(r"(?:^|[._])\d+(?:$|\.)")


def group_units(builder: GroupBuilder, hashes: StructuralHash) -> bool:
    """Tell whether any group was added."""
    added = False
    for group in builder.groups():
        firsts = [box.twins[0] for box in group.subgroups() if len(box.twins) > 1 and _is_layer([box])]
        if group.kind == "run" or len(set(firsts)) == len(firsts):
            continue
        if (level := builder.level(group)).unsorted:
            continue
        signatures = [
            item.twins[0] if isinstance(item, Group) else hashes.of_node(item) for item in level.items
        ]
        rows = [row for row in _repeats(level, signatures) if _is_layer(row[0])]
        parts = [part for row in rows for part in row]
        if parts:
            group.children = level.items
            units = [builder.new_block(group, f"unit.{n}", part) for n, part in enumerate(parts)]
            for unit in units:
                modules = [child for child in unit.subgroups() if child.kind == "module"]
                unit.name = modules[0].name if len(modules) == 1 else unit.name
            builder.wrap(group, units)
            added = True
    return added


def _is_layer(unit: list[Item]) -> bool:
    """Tell whether a unit has a block, or modules from lists. `conv1` and `conv2` are better left apart."""
    groups = [item for item in unit if isinstance(item, Group) and not item.pattern]
    return bool(groups) and all(group.kind != "module" or _INDEXED.search(group.name) for group in groups)


def _repeats(level: Level, signatures: Sequence[Hashable]) -> Iterator[list[list[Item]]]:
    """Yield each series of equal units in which one feeds the next, the longest first."""
    found = list(periodic_spans(signatures, _LONGEST_PERIOD))
    taken: set[Item] = set()
    for start, stop, period in sorted(found, key=lambda each: (each[0] - each[1], each[2])):
        while start < stop and level.items[start] in taken:
            start += 1
        while start < stop and level.items[stop - 1] in taken:
            stop -= 1
        count = (stop - start) // period
        if count < 2 or not taken.isdisjoint(level.items[start:stop]):
            continue
        # Cut where the fewest edges cross, so that a shortcut stays in one unit.
        starts = range(stop - count * period, start - 1, -1)
        first = min(starts, key=lambda at: len(_sources(level, level.items[at + period : at + 2 * period])))
        row = [level.items[at : at + period] for at in range(first, first + count * period, period)]
        if period == 1 or _is_series(level, row):
            taken.update(*row)
            if period > 1:
                yield row


def _sources(level: Level, unit: list[Item]) -> set[Item]:
    return {source for item in unit for source in level.sources[item]}.difference(unit)


def _is_series(level: Level, row: list[list[Item]]) -> bool:
    """Tell whether the units have the same inner edges, and each feeds the next."""
    wirings = [[[unit.index(s) for s in level.sources[item] if s in unit] for item in unit] for unit in row]
    is_chain = all(_sources(level, second).intersection(first) for first, second in pairwise(row))
    return is_chain and any(wirings[0]) and all(wiring == wirings[0] for wiring in wirings)
