"""Finds repeated blocks from the wiring, where names do not give them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import groupby
from operator import eq

from viewer.grouping.builder import GroupBuilder, Item, Level, components
from viewer.grouping.group import Group
from viewer.grouping.loose import descriptive_name
from viewer.grouping.structural_hash import StructuralHash
from viewer.grouping.trunk import segments
from viewer.ir import Node

_FEWEST_ITEMS = 8
_CROWDED = 32
"""A named module with fewer children than this is left as its author made it."""
_LONGEST_PERIOD = 24
_DIVISIBLE = 20
_ROUNDS = 4
_SMALLEST_LONE_BLOCK = 4
_FEWEST_BRANCHES = 4
_FEWEST_IN_STAGE = 4
_MOST_IN_STAGE = 48

Series = list[list[Item]]
"""The items of each of several blocks that are alike in their operators."""


def find_blocks(draft: GroupBuilder, likeness: StructuralHash) -> None:
    for group in draft.groups():
        has_modules = any(isinstance(child, Group) and child.kind == "module" for child in group.children)
        if len(group.children) < (_FEWEST_ITEMS if group is draft.root and not has_modules else _CROWDED):
            continue
        level = draft.level(group)
        if not level.tangled:
            group.children = level.items
            kinds = {item: likeness.number(_kind(item)) for item in level.items}
            cuts: list[list[Item]] = []
            found = [
                s for s in _all_series(level, kinds, cuts) if not has_modules or _is_convincing(s, level)
            ]
            _wrap(draft, group, found, likeness)
            if not has_modules:
                _divide(draft, group, cuts)


def _is_convincing(series: Series, level: Level) -> bool:
    """Among named modules, blocks that explain only a little of the level are noise."""
    return len(series) >= _FEWEST_IN_STAGE and 3 * sum(map(len, series)) >= len(level.items)


def _kind(item: Item) -> Hashable:
    if isinstance(item, Node):
        return item.op_type
    return item.pattern or tuple(sorted(node.op_type for node in item.nodes()))


def _all_series(level: Level, kinds: dict[Item, int], cuts: list[list[Item]]) -> Iterator[Series]:
    """Adds to `cuts` the pieces that the series are made of."""
    rest = level.items
    # An encoder that every decoder layer reads lies beside the trunk, and has a trunk of its own.
    for _ in range(_ROUNDS):
        if len(rest) < _FEWEST_ITEMS:
            return
        pieces, rest = segments(rest, level)
        cuts += pieces
        marks = _marks(pieces, kinds)
        is_free = [True] * len(pieces)
        for start, period, count in _tandems(marks, is_free):
            starts = range(start, start + period * count, period)
            series = [[item for piece in pieces[at : at + period] for item in piece] for at in starts]
            if len(series[0]) > 1 and len(series[0]) * count >= _FEWEST_ITEMS:
                yield series
        occurrences = Counter(marks)
        for piece, mark, free in zip(pieces, marks, is_free, strict=True):
            if free and occurrences[mark] > 1 and len(piece) >= _SMALLEST_LONE_BLOCK:
                yield [piece]
            elif free and len(piece) >= _FEWEST_ITEMS:
                yield from _branches(piece, level, kinds)
        if len(rest) >= _FEWEST_ITEMS and len(components(rest, level)) > _ROUNDS:
            yield from _branches(rest, level, kinds)
            return


def _marks(pieces: list[list[Item]], kinds: dict[Item, int]) -> list[int]:
    marks: dict[Hashable, int] = {}
    return [marks.setdefault(tuple(sorted(map(kinds.__getitem__, piece))), len(marks)) for piece in pieces]


def _tandems(marks: list[int], is_free: list[bool]) -> Iterator[tuple[int, int, int]]:
    """The start, period and count of stretches that repeat, the most repeated first. None overlap."""
    found = []
    for period in range(1, min(_LONGEST_PERIOD, len(marks) // 2) + 1):
        start = 0
        for matches, stretch in groupby(map(eq, marks, marks[period:])):
            length = len(list(stretch))
            if matches and length >= period:
                found.append((start, start + length + period, period))
            start += length
    found.sort(key=lambda tandem: (-((tandem[1] - tandem[0]) // tandem[2]), tandem[2]))
    for start, stop, period in found:
        end = start
        for free, stretch in groupby(is_free[start:stop]):
            length = len(list(stretch))
            end += length
            if free and (count := length // period) > 1:
                # Counted from the end, since a stem often ends as a block does: with a norm or a Relu.
                is_free[end - count * period : end] = [False] * (count * period)
                yield end - count * period, period, count


def _branches(items: list[Item], level: Level, kinds: dict[Item, int]) -> Iterator[Series]:
    """Like branches side by side, as experts are, between what feeds them all and what joins them."""
    inner = [i for i in items if max(len(level.sources[i]), len(level.readers[i])) < _FEWEST_BRANCHES]
    inner = _without_joins(inner, level, kinds)
    parts = [part for part in components(inner, level) if len(part) > 1]
    alike: dict[int, Series] = {}
    for part, mark in zip(parts, _marks(parts, kinds), strict=True):
        alike.setdefault(mark, []).append(part)
    return (series for series in alike.values() if len(series) >= _FEWEST_BRANCHES)


def _without_joins(items: list[Item], level: Level, kinds: dict[Item, int]) -> list[Item]:
    """Branches are often summed one at a time, by a chain of like nodes."""
    joins = {item for item in items if isinstance(item, Node) and len(level.sources[item]) > 1}
    return [
        item
        for item in items
        if item not in joins
        or not any(
            n in joins and kinds[n] == kinds[item] for n in (*level.sources[item], *level.readers[item])
        )
    ]


def _wrap(draft: GroupBuilder, parent: Group, found: list[Series], likeness: StructuralHash) -> None:
    rows = [[Group("block", draft.graph, "block", children=items) for items in series] for series in found]
    draft.wrap(parent, [block for row in rows for block in row])
    # Blocks that differ in their weights form no run, so a long series needs a parent of its own.
    rows = [row for row in rows if len(row) >= _FEWEST_IN_STAGE and _is_varied(row, likeness)]
    if len(rows) == 1 and len(rows[0]) <= _MOST_IN_STAGE and len(rows[0]) == len(parent.children):
        rows = []
    word = "stage"
    while rows:
        stages = [[Group("block", draft.graph, word, children=part) for part in _parted(row)] for row in rows]
        draft.wrap(parent, [stage for row in stages for stage in row])
        for row in stages:
            for stage in row:
                _number(stage)
        rows, word = [row for row in stages if len(row) > _MOST_IN_STAGE], "part"
    _number(parent)


def _divide(draft: GroupBuilder, parent: Group, cuts: list[list[Item]]) -> None:
    """Gives a large block its parts, such as a transformer layer's attention and feed-forward."""
    parts: dict[Group, list[list[Item]]] = {}
    for piece in cuts:
        homes = {draft.home[item] if isinstance(item, Node) else item.parent for item in piece}
        if len(piece) >= _SMALLEST_LONE_BLOCK and len(homes) == 1 and (block := homes.pop()):
            parts.setdefault(block, []).append(piece)
    for block, pieces in parts.items():
        if block is not parent and len(pieces) > 1 and len(block.children) >= _DIVISIBLE:
            made = [Group("block", draft.graph, "", children=piece) for piece in pieces]
            for part in made:
                part.name = descriptive_name(draft, part.nodes())
            draft.wrap(block, made)


def _parted(row: list[Group]) -> list[list[Item]]:
    """In parts of about one length."""
    count = math.ceil(len(row) / _MOST_IN_STAGE)
    return [[*row[len(row) * at // count : len(row) * (at + 1) // count]] for at in range(count)]


def _is_varied(row: list[Group], likeness: StructuralHash) -> bool:
    contents = (sorted(map(likeness.of_node, block.nodes())) for block in row)
    return sum(1 for _ in groupby(contents)) >= _FEWEST_IN_STAGE


def _number(parent: Group) -> None:
    counts: Counter[str] = Counter()
    for child in parent.children:
        if isinstance(child, Group) and child.kind == "block":
            word = child.name
            child.name = f"{word}.{counts[word]}"
            counts[word] += 1
