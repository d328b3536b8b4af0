"""Pairs the vertices of two networks, using the strongest evidence first.

Candidates come in groups: the members of two paired graphs, or the sources or consumers of two paired
vertices. Each group goes through a list of tests, from strongest to weakest, and moves to the next test only
when no group is waiting for a stronger one. A group meets each test once, so the time is linear in the size
of the model.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from viewer.compare.diff.network import CONSUMERS, SOURCES, Edge, Edges, Vertex, is_distinctive

Pair = tuple[Vertex, Vertex]
Key = Callable[[Vertex], Hashable]

_SEARCH_DEPTH = 4
_SEARCH_WIDTH = 16
_NAME_MISMATCH_TOLERANCE = 0.02


class Test(NamedTuple):
    key: Key
    """Returns what two candidates must have in common, or None to exclude a vertex."""
    among: Literal["members", "slots", "neighbours"]
    """The groups that the test applies to. `slots` means neighbours that are connected by the same slots."""
    way: Literal["unique", "named", "fitting", "beyond", "any"] = "unique"
    """How candidates with equal keys are paired.

    `unique` pairs two vertices if no others have their key. `named` does the same, but only if names have
    been reliable so far. `fitting` also requires that vertices with equal names have the same structure
    throughout the models. `beyond` skips over vertices that one model lacks. `any` chooses among equal
    candidates.
    """


def _except_weights(key: Key) -> Key:
    """Exclude weights from a test. A weight follows its consumer, as equal small values occur anywhere."""
    return lambda vertex: key(vertex) if vertex.content is None else None


def _is_path(vertex: Vertex) -> bool:
    """Tell whether a name is a module path. That is more reliable than a counter, which shifts with edits."""
    return vertex.content is None and "/" in vertex.name


def _operands(vertex: Vertex) -> Hashable:
    """Return a key that separates vertices that compute the same thing from different copies of a value."""
    sources = (source for _, source in vertex.sources[:_SEARCH_WIDTH])
    return tuple(frozenset((each, each.partner)) if each.partner else len(each.consumers) for each in sources)


_TESTS = (
    Test(lambda v: v.colour, "members"),
    Test(lambda v: v.colour, "slots"),
    Test(_except_weights(lambda v: (v.above, v.below)), "members"),
    Test(lambda v: v.own if v.own != v.label else None, "members"),
    Test(_except_weights(lambda v: (v.above, v.near)), "members"),
    Test(_except_weights(lambda v: (v.below, v.near)), "members"),
    Test(lambda v: (v.above, v.near), "slots"),
    Test(lambda v: (v.below, v.near), "slots"),
    Test(lambda v: v.above, "slots"),
    Test(lambda v: v.below, "slots"),
    Test(_except_weights(lambda v: v.above), "members"),
    Test(_except_weights(lambda v: v.below), "members"),
    Test(lambda v: v.above, "neighbours"),
    Test(lambda v: (v.near, v.name) if _is_path(v) else None, "members", "fitting"),
    Test(lambda v: v.outline, "slots"),
    Test(lambda v: v.near, "slots"),
    Test(lambda v: v.form, "slots"),
    Test(lambda v: v.kind, "slots"),
    Test(_except_weights(lambda v: v.form), "neighbours"),
    Test(lambda v: v.colour, "slots", "any"),
    Test(lambda v: v.colour, "members", "any"),
    Test(lambda v: (v.above, v.below, _operands(v)), "slots", "any"),
    Test(lambda v: (v.above, v.below), "slots", "any"),
    Test(_except_weights(lambda v: v.form), "neighbours", "beyond"),
    Test(lambda v: (v.kind, v.name) if v.name else None, "members", "named"),
    Test(lambda v: (v.above, v.near), "slots", "any"),
    Test(lambda v: v.above, "slots", "any"),
    Test(lambda v: v.below, "slots", "any"),
    Test(lambda v: v.outline, "slots", "any"),
    Test(lambda v: v.near, "slots", "any"),
    Test(lambda v: v.form, "slots", "any"),
    Test(lambda v: v.kind, "slots", "any"),
    Test(_except_weights(lambda v: v.kind), "neighbours"),
    Test(_except_weights(lambda v: v.above), "members", "any"),
    Test(lambda v: v.label if v.content else None, "neighbours", "beyond"),
    Test(lambda v: (v.label, v.name) if v.content else None, "members"),
    Test(lambda v: v.label if is_distinctive(v) else None, "members", "any"),
)


@dataclass(slots=True)
class _Group:
    old: list[Edge]
    new: list[Edge]
    onward: Edges | None
    """The direction from the paired vertices to the candidates. None for the members of graphs."""
    choices: Iterator[Pair] | None = None


class Matcher:
    """Sets each vertex's `partner`."""

    def __init__(self, old: list[Vertex], new: list[Vertex]) -> None:
        self._waiting: list[deque[_Group]] = [deque() for _ in _TESTS]
        self._fresh: list[Pair] = []
        self._names = {vertex.name for vertex in old} & {vertex.name for vertex in new} - {""}
        self._name_matches = self._name_mismatches = 0
        structures = {vertex.name: _local_structure(vertex) for vertex in new if _is_path(vertex)}
        fits = [
            structures[vertex.name] == _local_structure(vertex) for vertex in old if vertex.name in structures
        ]
        self._names_fit = fits.count(False) <= _NAME_MISMATCH_TOLERANCE * len(fits)

    @property
    def trusts_names(self) -> bool:
        """Tell whether names that both models have referred to matching vertices so far."""
        return self._name_mismatches <= _NAME_MISMATCH_TOLERANCE * self._name_matches

    def pair(self, old: Vertex, new: Vertex) -> None:
        if old.partner is None and new.partner is None:
            old.partner, new.partner = new, old
            self._fresh.append((old, new))
            if old.name in self._names and old.content is None:
                self._name_matches += old.name == new.name
                self._name_mismatches += old.name != new.name

    def run(self) -> None:
        step = 0
        while self._fresh or step < len(_TESTS):
            if self._fresh:
                fresh, self._fresh, step = self._fresh, [], 0
                for old, new in fresh:
                    self._open_groups(old, new)
            elif not self._waiting[step]:
                step += 1
            elif _TESTS[step].way == "any":
                self._choose(step)
            else:
                self._test(step)

    def _open_groups(self, old: Vertex, new: Vertex) -> None:
        self._queue(_Group(old.sources, new.sources, SOURCES), 0)
        self._queue(_Group(old.consumers, new.consumers, CONSUMERS), 0)
        if old.members and new.members:
            self._queue(_Group([(0, v) for v in old.members], [(0, v) for v in new.members], None), 0)
            # The consumers of outer values could not be paired until their graphs were paired.
            old_consumers, new_consumers = _outer_reads(old), _outer_reads(new)
            for outer, consumers in old_consumers.items():
                if outer.partner in new_consumers:
                    self._queue(_Group(consumers, new_consumers[outer.partner], CONSUMERS), 0)

    def _queue(self, group: _Group, step: int) -> None:
        group.old = [edge for edge in group.old if edge[1].partner is None]
        group.new = [edge for edge in group.new if edge[1].partner is None]
        if group.old and group.new:
            while step < len(_TESTS) and (_TESTS[step].among == "members") != (group.onward is None):
                step += 1
            if step < len(_TESTS):
                self._waiting[step].append(group)

    def _test(self, step: int) -> None:
        test, group = _TESTS[step], self._waiting[step].popleft()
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
        for _ in range(_SEARCH_DEPTH):
            old, new = _further(old, group.onward or CONSUMERS), _further(new, group.onward or CONSUMERS)
            self._pair_unique(test, group.old, new)
            self._pair_unique(test, old, group.new)

    def _choose(self, step: int) -> None:
        """Pair one candidate of the newest group, so that its effects are known before the next choice."""
        group = self._waiting[step][-1]
        group.choices = group.choices or _choices(_TESTS[step], group)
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
    """Pair structurally equal candidates by name, and the rest in order."""
    for olds, news in _alike(test, group.old, group.new):
        named = {vertex.name: vertex for vertex in reversed(news) if vertex.name}
        for old in olds:
            if old.partner is None and (new := named.get(old.name)) and new.partner is None:
                yield old, new
        free = (vertex for vertex in news if vertex.partner is None)
        for old in olds:
            if old.partner is None and (new := next(free, None)):
                yield old, new


def _local_structure(vertex: Vertex) -> object:
    return vertex.form, [source.form for _, source in vertex.sources]


def _further(edges: list[Edge], onward: Edges) -> list[Edge]:
    found = (edge for _, v in edges if v.partner is None for edge in islice(onward(v), _SEARCH_WIDTH))
    return list(islice(found, len(edges) + _SEARCH_WIDTH))


def _outer_reads(graph: Vertex) -> dict[Vertex, list[Edge]]:
    reads: dict[Vertex, list[Edge]] = {}
    for member in graph.members:
        for tag, source in member.sources:
            if source.home is not graph:
                reads.setdefault(source, []).append((tag, member))
    return reads
