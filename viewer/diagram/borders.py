"""Finds the values that cross the border of a group, counting only the nodes that the view draws."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import filterfalse
from typing import NamedTuple

from viewer.grouping import Group, Structure
from viewer.grouping.copies import Copy
from viewer.grouping.folding import Folding
from viewer.ir import Graph, Node, Value


class BorderValues(NamedTuple):
    reads: list[Value]
    writes: list[Value]
    direct: set[Value]
    """The values in `reads` that are a direct input of a node inside."""
    counts: dict[Value, int]
    """How often each value in `reads` and `writes` is read inside."""
    drawn: int
    """How many nodes inside get a box."""


class _Totals(Counter[Value]):
    """A value that stays inside a copy is read as often as the corresponding value of its template."""

    structure: Structure

    def __missing__(self, value: Value) -> int:
        original = self.structure.original(value)
        return self.get(original, 0) if original else 0


class Borders:
    def __init__(self, folding: Folding, only: Collection[Node] | None, structure: Structure) -> None:
        self.folding, self.only, self._structure = folding, only, structure
        self._follows_templates = only is None and folding is structure.folding
        self._borders: dict[Group, BorderValues] = {}
        self._totals: dict[Graph, Counter[Value]] = {}

    def is_drawn(self, part: Group | Node) -> bool:
        if isinstance(part, Group):
            return self.of(part).drawn > 0
        return part not in self.folding.hidden and (self.only is None or part in self.only)

    def drawn(self, parts: Iterable[Group | Node]) -> list[Group | Node]:
        return [part for part in parts if self.is_drawn(part)]

    def of(self, group: Group) -> BorderValues:
        if group not in self._borders:
            if isinstance(group, Copy) and self._follows_templates:
                self._borders[group] = _copied(self.of(group.template.group), group)
            else:
                self._borders[group] = self.around(group.children, group.graph)
        return self._borders[group]

    def around(self, parts: Iterable[Group | Node], graph: Graph) -> BorderValues:
        counts: dict[Value, int] = {}
        direct: set[Value] = set()
        made: dict[Value, None] = {}
        drawn = 0
        for part in parts:
            if isinstance(part, Group):
                inner = self.of(part)
                for value, count in inner.counts.items():
                    counts[value] = counts.get(value, 0) + count
                direct |= inner.direct
                made.update(dict.fromkeys(inner.writes))
                drawn += inner.drawn
            elif self.is_drawn(part):
                for value, slot in self.folding.reads(part):
                    counts[value] = counts.get(value, 0) + 1
                    if slot is not None:
                        direct.add(value)
                made.update(dict.fromkeys(filter(None, part.outputs)))
                drawn += 1
        totals = self.totals(graph)
        reads = [value for value in counts if value not in made]
        writes = [value for value in made if counts.get(value, 0) < totals[value]]
        kept = {value: counts[value] for value in (*reads, *writes) if value in counts}
        return BorderValues(reads, writes, direct.intersection(reads), kept, drawn)

    def totals(self, graph: Graph) -> Counter[Value]:
        """Count how often each value is read by the graph's drawn nodes and its outputs."""
        if graph not in self._totals:
            reads = self.folding.reads
            copies = self._structure.copies(graph) if self._follows_templates else []
            copied = set().union(*(copy.members for copy in copies))
            drawn = filter(self.is_drawn, filterfalse(copied.__contains__, graph.nodes))
            totals = self._totals[graph] = _Totals() if copies else Counter()
            totals.update([value for node in drawn for value, _ in reads(node)])
            totals.update(map(self.folding.pairs.source, graph.outputs))
            if isinstance(totals, _Totals):
                totals.structure = self._structure
            for copy in copies:
                for value, count in self.of(copy).counts.items():
                    totals[value] = totals.get(value, 0) + count
        return self._totals[graph]


def _copied(border: BorderValues, copy: Copy) -> BorderValues:
    own = {value: copy.value(value) for value in (*border.reads, *border.writes)}
    return BorderValues(
        [own[value] for value in border.reads],
        [own[value] for value in border.writes],
        {own[value] for value in border.direct},
        {own[value]: count for value, count in border.counts.items()},
        border.drawn,
    )
