"""Finds the values that cross the border of a group, counting only the nodes that the view draws."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from viewer.grouping import Group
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


class Borders:
    def __init__(self, folding: Folding, only: Collection[Node] | None) -> None:
        self.folding, self.only = folding, only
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
            self._totals[graph] = Counter(
                [value for node in graph.nodes if self.is_drawn(node) for value, _ in reads(node)]
                + list(map(self.folding.pairs.source, graph.outputs))
            )
        return self._totals[graph]
