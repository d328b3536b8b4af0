"""Pairs the vertices of two networks, surest evidence first.

Candidates come in groups: the members of two paired graphs, and the sources or the readers of two
paired vertices. A group goes down a ladder of ever weaker tests, and takes a step only when no
group waits on a higher one. Each group meets each test once, so time grows in line with the model.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from viewer.compare.diff.network import Edge, Vertex
from viewer.compare.diff.signatures import READERS, SOURCES, Edges, is_telling

Pair = tuple[Vertex, Vertex]
Key = Callable[[Vertex], Hashable]

_FURTHEST_LOOK = 4
_WIDEST_LOOK = 16
_TOLERATED_LIES = 0.02


class Test(NamedTuple):
    key: Key
    """What two candidates must share. None rules a vertex out."""
    among: Literal["members", "slots", "neighbours"]
    """`slots`: neighbours that are joined by the same slots."""
    way: Literal["unique", "named", "fitting", "beyond", "any"] = "unique"
    """`unique` pairs those that alone have their key. `named` does so if names have proved true, and
    `fitting` if namesakes also look alike throughout. `beyond` looks past vertices that one side lacks.
    `any` chooses among equals."""


def _computing(key: Key) -> Key:
    """A weight belongs to its reader: the same few numbers may stand anywhere."""
    return lambda vertex: key(vertex) if vertex.content is None else None


def _is_path(vertex: Vertex) -> bool:
    """A module's path says more than a counter, which shifts with every node before it."""
    return vertex.content is None and "/" in vertex.name


def _operands(vertex: Vertex) -> Hashable:
    """Tells apart twins that compute the same from different copies of a value."""
    sources = (source for _, source in vertex.sources[:_WIDEST_LOOK])
    return tuple(frozenset((each, each.partner)) if each.partner else len(each.readers) for each in sources)


_LADDER = (
    Test(lambda v: v.colour, "members"),
    Test(lambda v: v.colour, "slots"),
    Test(_computing(lambda v: (v.above, v.below)), "members"),
    Test(lambda v: v.own if v.own != v.label else None, "members"),
    Test(_computing(lambda v: (v.above, v.near)), "members"),
    Test(_computing(lambda v: (v.below, v.near)), "members"),
    Test(lambda v: (v.above, v.near), "slots"),
    Test(lambda v: (v.below, v.near), "slots"),
    Test(lambda v: v.above, "slots"),
    Test(lambda v: v.below, "slots"),
    Test(_computing(lambda v: v.above), "members"),
    Test(_computing(lambda v: v.below), "members"),
    Test(lambda v: v.above, "neighbours"),
    Test(lambda v: (v.near, v.name) if _is_path(v) else None, "members", "fitting"),
    Test(lambda v: v.outline, "slots"),
    Test(lambda v: v.near, "slots"),
    Test(lambda v: v.form, "slots"),
    Test(lambda v: v.kind, "slots"),
    Test(_computing(lambda v: v.form), "neighbours"),
    Test(lambda v: v.colour, "slots", "any"),
    Test(lambda v: v.colour, "members", "any"),
    Test(lambda v: (v.above, v.below, _operands(v)), "slots", "any"),
    Test(lambda v: (v.above, v.below), "slots", "any"),
    Test(_computing(lambda v: v.form), "neighbours", "beyond"),
    Test(lambda v: (v.kind, v.name) if v.name else None, "members", "named"),
    Test(lambda v: (v.above, v.near), "slots", "any"),
    Test(lambda v: v.above, "slots", "any"),
    Test(lambda v: v.below, "slots", "any"),
    Test(lambda v: v.outline, "slots", "any"),
    Test(lambda v: v.near, "slots", "any"),
    Test(lambda v: v.form, "slots", "any"),
    Test(lambda v: v.kind, "slots", "any"),
    Test(_computing(lambda v: v.kind), "neighbours"),
    Test(_computing(lambda v: v.above), "members", "any"),
    Test(lambda v: v.label if v.content else None, "neighbours", "beyond"),
    Test(lambda v: (v.label, v.name) if v.content else None, "members"),
    Test(lambda v: v.label if is_telling(v) else None, "members", "any"),
)


@dataclass(slots=True)
class _Group:
    old: list[Edge]
    new: list[Edge]
    onward: Edges | None
    """The way in which the candidates lie from the pair. None for the members of graphs."""
    choices: Iterator[Pair] | None = None


class Matcher:
    """Sets each vertex's `partner`."""

    def __init__(self, old: list[Vertex], new: list[Vertex]) -> None:
        self._waiting: list[deque[_Group]] = [deque() for _ in _LADDER]
        self._fresh: list[Pair] = []
        self._names = {vertex.name for vertex in old} & {vertex.name for vertex in new} - {""}
        self._true_names = self._lies = 0
        looks = {vertex.name: _look(vertex) for vertex in new if _is_path(vertex)}
        fits = [looks[vertex.name] == _look(vertex) for vertex in old if vertex.name in looks]
        self._names_fit = fits.count(False) <= _TOLERATED_LIES * len(fits)

    @property
    def trusts_names(self) -> bool:
        """Whether a name that both models have has so far meant the same thing in both."""
        return self._lies <= _TOLERATED_LIES * self._true_names

    def pair(self, old: Vertex, new: Vertex) -> None:
        if old.partner is None and new.partner is None:
            old.partner, new.partner = new, old
            self._fresh.append((old, new))
            if old.name in self._names and old.content is None:
                self._true_names += old.name == new.name
                self._lies += old.name != new.name

    def run(self) -> None:
        step = 0
        while self._fresh or step < len(_LADDER):
            if self._fresh:
                fresh, self._fresh, step = self._fresh, [], 0
                for old, new in fresh:
                    self._open_groups(old, new)
            elif not self._waiting[step]:
                step += 1
            elif _LADDER[step].way == "any":
                self._choose(step)
            else:
                self._test(step)

    def _open_groups(self, old: Vertex, new: Vertex) -> None:
        self._queue(_Group(old.sources, new.sources, SOURCES), 0)
        self._queue(_Group(old.readers, new.readers, READERS), 0)
        if old.members and new.members:
            self._queue(_Group([(0, v) for v in old.members], [(0, v) for v in new.members], None), 0)
            # The readers of outer values could not be paired before their graphs were.
            old_readers, new_readers = _outer_reads(old), _outer_reads(new)
            for outer, readers in old_readers.items():
                if outer.partner in new_readers:
                    self._queue(_Group(readers, new_readers[outer.partner], READERS), 0)

    def _queue(self, group: _Group, step: int) -> None:
        group.old = [edge for edge in group.old if edge[1].partner is None]
        group.new = [edge for edge in group.new if edge[1].partner is None]
        if group.old and group.new:
            while step < len(_LADDER) and (_LADDER[step].among == "members") != (group.onward is None):
                step += 1
            if step < len(_LADDER):
                self._waiting[step].append(group)

    def _test(self, step: int) -> None:
        test, group = _LADDER[step], self._waiting[step].popleft()
        if test.way == "beyond":
            self._look_beyond(test, group)
        elif test.way == "unique" or (self.trusts_names and (test.way == "named" or self._names_fit)):
            self._pair_unique(test, group.old, group.new)
        self._queue(group, step + 1)

    def _pair_unique(self, test: Test, old: list[Edge], new: list[Edge]) -> None:
        for olds, news in _alike(test, old, new):
            if len(olds) == len(news) == 1:
                self.pair(olds[0], news[0])

    def _look_beyond(self, test: Test, group: _Group) -> None:
        old, new = group.old, group.new
        for _ in range(_FURTHEST_LOOK):
            old, new = _further(old, group.onward or READERS), _further(new, group.onward or READERS)
            self._pair_unique(test, group.old, new)
            self._pair_unique(test, old, group.new)

    def _choose(self, step: int) -> None:
        """One choice at a time, newest group first: all that follows from it comes before the next."""
        group = self._waiting[step][-1]
        group.choices = group.choices or _choices(_LADDER[step], group)
        if chosen := next(group.choices, None):
            self.pair(*chosen)
        else:
            group.choices = None
            self._queue(self._waiting[step].pop(), step + 1)


def _alike(test: Test, old: list[Edge], new: list[Edge]) -> Iterator[tuple[list[Vertex], list[Vertex]]]:
    sides: tuple[dict[Hashable, dict[Vertex, None]], ...] = {}, {}
    for side, edges in zip(sides, (old, new), strict=True):
        for tag, vertex in edges:
            home = vertex.home
            if vertex.partner or home is None or home.partner is None or (key := test.key(vertex)) is None:
                continue
            place = home if side is sides[0] else home.partner
            side.setdefault((key, place, tag if test.among == "slots" else 0), {})[vertex] = None
    for key, olds in sides[0].items():
        if key in sides[1]:
            yield list(olds), list(sides[1][key])


def _choices(test: Test, group: _Group) -> Iterator[Pair]:
    """Where structure cannot tell, the name decides, and then the order."""
    for olds, news in _alike(test, group.old, group.new):
        named = {vertex.name: vertex for vertex in reversed(news) if vertex.name}
        for old in olds:
            if old.partner is None and (new := named.get(old.name)) and new.partner is None:
                yield old, new
        free = (vertex for vertex in news if vertex.partner is None)
        for old in olds:
            if old.partner is None and (new := next(free, None)):
                yield old, new


def _look(vertex: Vertex) -> object:
    return vertex.form, [source.form for _, source in vertex.sources]


def _further(edges: list[Edge], onward: Edges) -> list[Edge]:
    found = (edge for _, v in edges if v.partner is None for edge in islice(onward(v), _WIDEST_LOOK))
    return list(islice(found, len(edges) + _WIDEST_LOOK))


def _outer_reads(graph: Vertex) -> dict[Vertex, list[Edge]]:
    reads: dict[Vertex, list[Edge]] = {}
    for member in graph.members:
        for tag, source in member.sources:
            if source.home is not graph:
                reads.setdefault(source, []).append((tag, member))
    return reads
