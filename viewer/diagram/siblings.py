"""Cuts from a long name what it shares with its siblings. static/js/text/siblings.js has the same rule."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import chain
from sys import intern

from viewer.diagram.fit import columns, fit
from viewer.ir import Graph, Node, Value

_BOUNDARY = re.compile(r"(?<=[^/])(?=/|\.[^0-9]|_output_[0-9]+\Z)")
"""A number stays with the word before it, as in `layers.3`."""
_MOST_PARTS = 32


class _Tree:
    """The parts of many names. A name is split at its last slash, since both halves repeat in a model."""

    def __init__(self, names: Iterable[str]) -> None:
        self._following: dict[str, set[str]] = defaultdict(set)
        """The parts that follow each start of a name."""
        self._tails: dict[str, list[str]] = defaultdict(list)
        """By head, the tails that are not in `_following` yet."""
        for name in names:
            at = name.rfind("/")
            if at < 1 or name[at - 1] == "/" or name.count("/") + name.count(".") > _MOST_PARTS - 2:
                at = 0
            self._tails[name[:at]].append(intern(name[at:]))
        self.counts: dict[str, int] = defaultdict(int)
        """The number of names that have each part."""
        for tail, count in Counter(chain.from_iterable(self._tails.values())).items():
            for part in set(_parts(tail)):
                self.counts[part] += count
        in_tails = set(self.counts)
        for head, tails in self._tails.items():
            parts = _parts(head + "/")[:-1]
            self._add("", parts)
            for part in set(parts):
                counted = sum(part in _parts(tail) for tail in tails) if part in in_tails else 0
                self.counts[part] += len(tails) - counted

    def branches(self, start: str) -> bool:
        """Tell whether the names that start with these parts go on in different ways."""
        for head in ("", start, start.rpartition("/")[0]):
            for tail in self._tails.pop(head, ()):
                self._add(head, [*_parts(tail), ""])
        return len(self._following[start]) > 1

    def _add(self, start: str, parts: list[str]) -> None:
        for part in parts:
            self._following[start].add(part)
            start += part


class Siblings:
    """Names that are shown together. They are read only when one of them does not fit."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = names

    @cached_property
    def _tree(self) -> _Tree:
        return _Tree(set(self._names))

    def shorten(self, name: str, room: int) -> str:
        """Cut parts until the name fits: common ones before rare ones, and last those where it differs."""
        if columns(name) <= room:
            return fit(name, room)
        parts, counts = _parts(name), self._tree.counts
        differs = [self._tree.branches("".join(parts[:at])) for at in range(len(parts))]
        *cuts, last = sorted(range(len(parts)), key=lambda at: (differs[at], -counts[parts[at]]))
        for at in cuts:
            parts[at] = "…"
            text = re.sub("…+[/.]?", "…", "".join(parts))
            if columns(text) <= room:
                return fit(text, room)
        return fit(parts[last].lstrip("/.") or name, room)


def _parts(name: str) -> list[str]:
    parts = _BOUNDARY.split(name)
    return (
        parts if len(parts) <= _MOST_PARTS else ["".join(parts[: 1 - _MOST_PARTS]), *parts[1 - _MOST_PARTS :]]
    )


def short_name(part: Node | Value, room: int) -> str:
    """Shorten a name among those of its graph, so that it is the same in every view."""
    return _siblings(part.graph, isinstance(part, Node)).shorten(part.name, room)


@lru_cache(maxsize=16)
def _siblings(graph: Graph, of_nodes: bool) -> Siblings:
    return Siblings(part.name for part in (graph.nodes if of_nodes else graph.values))
