"""Cuts from a long name what it shares with its siblings. static/js/text/siblings.js has the same rule."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache

from viewer.diagram.fit import columns, fit
from viewer.ir import Graph, Node, Value

_BOUNDARY = re.compile(r"(?<=[^/])(?=/|\.[^0-9]|_output_[0-9]+\Z)")
"""A number stays with the word before it, as in `layers.3`."""
_MOST_PARTS = 32


class Siblings:
    """Names that are shown together. They are read only when one of them does not fit."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = names

    @cached_property
    def _tree(self) -> tuple[dict[str, set[str]], Counter[str]]:
        """The parts that follow each start of a name, and the number of names that have each part."""
        following: dict[str, set[str]] = {}
        counts: Counter[str] = Counter()
        for name in set(self._names):
            start, parts = "", _parts(name)
            for part in (*parts, ""):
                following.setdefault(start, set()).add(part)
                start += part
            counts.update(set(parts))
        return following, counts

    def shorten(self, name: str, room: int) -> str:
        """Cut parts until the name fits: common ones before rare ones, and last those where it differs."""
        if columns(name) <= room:
            return fit(name, room)
        following, counts = self._tree
        parts = _parts(name)
        differs = [len(following.get("".join(parts[:at]), ())) > 1 for at in range(len(parts))]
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
