"""A View, resolved against a model: which instance each run shows, and what is open."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from viewer.diagram.view import OPTIONS, View
from viewer.grouping import Group, Structure
from viewer.ir import Calls


def lineage(group: Group | None) -> list[Group]:
    """The group and those around it, outermost first."""
    found = []
    while group is not None:
        found.append(group)
        group = group.parent
    return found[::-1]


def subgroups(group: Group) -> list[Group]:
    return [child for child in group.children if isinstance(child, Group)]


class Choices:
    def __init__(self, view: View, structure: Structure) -> None:
        self._structure = structure
        self._unrolled = set(view.unrolled)
        self._picks: dict[tuple[Group, Calls], Group] = {}
        for group, calls in filter(None, map(structure.find, view.picks)):
            if group.parent is not None and group.parent.kind == "run":
                self._picks[group.parent, calls] = group
        self.view = replace(
            view,
            open=self._following_picks(view.open),
            closed=self._following_picks(view.closed),
            picks=tuple(
                structure.key(group, calls)
                for (run, calls), group in self._picks.items()
                if group is not run.children[0]
            ),
            options=tuple(option for option in OPTIONS if option in view.options),
        )
        self._chosen = dict.fromkeys(self.view.open, True) | dict.fromkeys(self.view.closed, False)

    def chosen(self, key: str) -> bool | None:
        """Whether the view asks for a box to be open; None when it does not say."""
        return self._chosen.get(key, self.view.all == "open" if self.view.all else None)

    def picked(self, group: Group, calls: Calls) -> Group | None:
        """None for all but a run that shows one instance."""
        if group.kind != "run" or self._structure.key(group, calls) in self._unrolled:
            return None
        return self._picks.get((group, calls)) or subgroups(group)[0]

    def _following_picks(self, keys: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self._counterpart, keys)))

    def _counterpart(self, key: str) -> str:
        """What stands in the same place in the picked instances."""
        found = self._structure.find(key)
        if found is None:
            return key
        group, calls = found
        twin, *inner = lineage(group)
        for step in inner:
            assert step.parent is not None
            place, siblings = subgroups(step.parent).index(step), subgroups(twin)
            if place >= len(siblings):
                return key
            twin = self.picked(twin, calls) or siblings[place]
        return self._structure.key(twin, calls)
