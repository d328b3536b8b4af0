"""Finds repeated blocks from a graph's structure, for models whose node names do not show them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cache
from itertools import chain, groupby

from viewer.grouping.builder import GroupBuilder, Item, Level, components
from viewer.grouping.copies import Copy
from viewer.grouping.cut_points import segments
from viewer.grouping.group import Group
from viewer.grouping.periods import periodic_spans
from viewer.grouping.structural_hash import StructuralHash
from viewer.grouping.ungrouped import descriptive_name
from viewer.ir import Node

_FEWEST_ITEMS = 8
_CROWDED = 32
"""A named module with fewer children than this is not searched for blocks."""
_LONGEST_PERIOD = 24
_DIVISIBLE = 20
_ROUNDS = 4
_SMALLEST_LONE_BLOCK = 4
_FEWEST_BRANCHES = 4
_FEWEST_IN_STAGE = 4
_MOST_IN_STAGE = 48

Series = list[list[Item]]
"""Several blocks with the same operators, each given as a list of its items."""


def find_blocks(builder: GroupBuilder, hashes: StructuralHash) -> None:
    for group in builder.groups():
        has_modules = any(child.kind == "module" for child in group.subgroups())
        if len(group.children) < (_FEWEST_ITEMS if group is builder.root and not has_modules else _CROWDED):
            continue
        level = builder.level(group)
        if not level.unsorted:
            group.children = level.items
            kind_of = cache(lambda item: hashes.number(_kind(item)))
            kinds = {
                item: kind_of(item.template.group if isinstance(item, Copy) else item) for item in level.items
            }
            cuts: list[list[Item]] = []
            found = [
                s for s in _all_series(level, kinds, cuts) if not has_modules or _is_convincing(s, level)
            ]
            _wrap(builder, group, found, hashes)
            if not has_modules:
                _divide(builder, group, cuts)


def _is_convincing(series: Series, level: Level) -> bool:
    """Tell whether a series covers enough of a level to be worth showing beside named modules."""
    return len(series) >= _FEWEST_IN_STAGE and 3 * sum(map(len, series)) >= len(level.items)


def _kind(item: Item) -> Hashable:
    if isinstance(item, Node):
        return item.op_type
    return item.pattern or tuple(sorted(node.op_type for node in item.nodes()))


def _all_series(level: Level, kinds: dict[Item, int], cuts: list[list[Item]]) -> Iterator[Series]:
    """Yield each series of similar blocks in a level, and add the sections that were examined to `cuts`."""
    rest = level.items
    # An encoder that every decoder layer reads is off the main path, so a later round searches it.
    for _ in range(_ROUNDS):
        if len(rest) < _FEWEST_ITEMS:
            return
        sections, rest = segments(rest, level)
        cuts += sections
        signatures = _signatures(sections, kinds)
        is_free = [True] * len(sections)
        for start, period, count in _periodic_ranges(signatures, is_free):
            starts = range(start, start + period * count, period)
            series = [[item for section in sections[at : at + period] for item in section] for at in starts]
            if len(series[0]) > 1 and len(series[0]) * count >= _FEWEST_ITEMS:
                yield series
        occurrences = Counter(signatures)
        for section, signature, free in zip(sections, signatures, is_free, strict=True):
            if free and occurrences[signature] > 1 and len(section) >= _SMALLEST_LONE_BLOCK:
                yield [section]
            elif free and len(section) >= _FEWEST_ITEMS:
                yield from _branches(section, level, kinds)
        if len(rest) >= _FEWEST_ITEMS and len(components(rest, level)) > _ROUNDS:
            yield from _branches(rest, level, kinds)
            return


def _signatures(sections: list[list[Item]], kinds: dict[Item, int]) -> list[int]:
    signatures: dict[Hashable, int] = {}
    return [
        signatures.setdefault(tuple(sorted(map(kinds.__getitem__, section))), len(signatures))
        for section in sections
    ]


def _periodic_ranges(signatures: list[int], is_free: list[bool]) -> Iterator[tuple[int, int, int]]:
    """Yield the start, period and count of non-overlapping ranges that repeat, the most repeated first."""
    found = list(periodic_spans(signatures, _LONGEST_PERIOD))
    found.sort(key=lambda candidate: (-((candidate[1] - candidate[0]) // candidate[2]), candidate[2]))
    for start, stop, period in found:
        end = start
        for free, span in groupby(is_free[start:stop]):
            length = len(list(span))
            end += length
            if free and (count := length // period) > 1:
                # Count from the end, because a network's stem often ends like a block: with a norm or a Relu.
                is_free[end - count * period : end] = [False] * (count * period)
                yield end - count * period, period, count


def _branches(items: list[Item], level: Level, kinds: dict[Item, int]) -> Iterator[Series]:
    """Find similar parallel branches, such as the experts of a mixture-of-experts layer."""
    inner = [i for i in items if max(len(level.sources[i]), len(level.consumers[i])) < _FEWEST_BRANCHES]
    inner = _without_joins(inner, level, kinds)
    parts = [part for part in components(inner, level) if len(part) > 1]
    alike: dict[int, Series] = {}
    for part, signature in zip(parts, _signatures(parts, kinds), strict=True):
        alike.setdefault(signature, []).append(part)
    return (series for series in alike.values() if len(series) >= _FEWEST_BRANCHES)


def _without_joins(items: list[Item], level: Level, kinds: dict[Item, int]) -> list[Item]:
    """Remove the chains of equal nodes that sum the branches one at a time."""
    joins = {item for item in items if isinstance(item, Node) and len(level.sources[item]) > 1}

    def is_in_chain(join: Item) -> bool:
        neighbours = (*level.sources[join], *level.consumers[join])
        return any(other in joins and kinds[other] == kinds[join] for other in neighbours)

    return [item for item in items if item not in joins or not is_in_chain(item)]


def _wrap(builder: GroupBuilder, parent: Group, found: list[Series], hashes: StructuralHash) -> None:
    rows = [[Group("block", builder.graph, "block", children=items) for items in series] for series in found]
    builder.wrap(parent, chain(*rows))
    # Blocks with different weight shapes form no repeat group, so a long series needs its own parent.
    rows = [row for row in rows if len(row) >= _FEWEST_IN_STAGE and _is_varied(row, hashes)]
    if len(rows) == 1 and len(rows[0]) <= _MOST_IN_STAGE and len(rows[0]) == len(parent.children):
        rows = []
    word = "stage"
    while rows:
        stages = [
            [Group("block", builder.graph, word, children=part) for part in _split_evenly(row)]
            for row in rows
        ]
        builder.wrap(parent, chain(*stages))
        for stage in chain(*stages):
            _number(stage)
        rows, word = [row for row in stages if len(row) > _MOST_IN_STAGE], "part"
    _number(parent)


def _divide(builder: GroupBuilder, parent: Group, cuts: list[list[Item]]) -> None:
    """Divide a large block into parts, such as a transformer layer's attention and feed-forward parts."""
    parts: dict[Group, list[list[Item]]] = {}
    for section in cuts:
        homes = {builder.home[item] if isinstance(item, Node) else item.parent for item in section}
        if len(section) >= _SMALLEST_LONE_BLOCK and len(homes) == 1 and (block := homes.pop()):
            parts.setdefault(block, []).append(section)
    for block, sections in parts.items():
        if block is not parent and len(sections) > 1 and len(block.children) >= _DIVISIBLE:
            made = [Group("block", builder.graph, "", children=section) for section in sections]
            for part in made:
                part.name, part.is_provisional = descriptive_name(builder, part.nodes()), True
            builder.wrap(block, made)


def _split_evenly(row: list[Group]) -> list[list[Item]]:
    """Split a long series of groups into parts of about equal length."""
    count = math.ceil(len(row) / _MOST_IN_STAGE)
    return [[*row[len(row) * at // count : len(row) * (at + 1) // count]] for at in range(count)]


def _is_varied(row: list[Group], hashes: StructuralHash) -> bool:
    contents = (sorted(map(hashes.of_node, block.nodes())) for block in row)
    return sum(1 for _ in groupby(contents)) >= _FEWEST_IN_STAGE


def _number(parent: Group) -> None:
    counts: Counter[str] = Counter()
    for child in parent.children:
        if isinstance(child, Group) and child.kind == "block":
            word = child.name
            child.name = f"{word}.{counts[word]}"
            counts[word] += 1
