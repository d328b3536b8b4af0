"""Resolves a View against a model: which boxes are open, and which layer each repeat group shows."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from viewer.diagram.view import OPTIONS, View
from viewer.grouping import Group, Structure
from viewer.grouping.group import lineage
from viewer.ir import Calls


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
                for (repeat, calls), group in self._picks.items()
                if group is not repeat.children[0]
            ),
            options=tuple(option for option in OPTIONS if option in view.options),
        )
        self._chosen = dict.fromkeys(self.view.open, True) | dict.fromkeys(self.view.closed, False)

    def chosen(self, key: str) -> bool | None:
        """Tell whether the view asks for a box to be open. Return None if the view does not say."""
        return self._chosen.get(key, self.view.all == "open" if self.view.all else None)

    def picked(self, group: Group, calls: Calls) -> Group | None:
        """Return the layer that a repeat group shows. Return None for an unrolled one or any other group."""
        if group.kind != "run" or self._structure.key(group, calls) in self._unrolled:
            return None
        return self._picks.get((group, calls)) or subgroups(group)[0]

    def _following_picks(self, keys: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self._counterpart, keys)))

    def _counterpart(self, key: str) -> str:
        """Translate a group's key to the key of the matching group in the layers that are shown."""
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
