"""Decides which boxes are open and which layer each repeat group shows, from a View or by default."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec.structs import replace

from viewer.diagram.borders import Borders
from viewer.diagram.layout_node import LayoutNode
from viewer.diagram.view import OPTIONS, View
from viewer.grouping import Group, Structure
from viewer.grouping.group import lineage
from viewer.ir import CallStack, Node

_LARGEST_FLAT = 200
_FEWEST_PARTS, _MOST_PARTS = 7, 28
_MOST_BOXES = 48
_BARE_GRAPH = 3


def initially_open(
    parts: Sequence[Group | Node], borders: Borders, picked: Callable[[Group], Group | None]
) -> set[Group]:
    """Open the largest groups until there are enough boxes and no box holds most of the model."""
    shown = borders.drawn(parts)
    total = sum(borders.of(part).drawn if isinstance(part, Group) else 1 for part in shown)
    opened: set[Group] = set()
    count = len(shown)
    closed = [part for part in shown if isinstance(part, Group)]
    while closed:
        group = max(closed, key=lambda group: borders.of(group).drawn)
        closed.remove(group)
        size = borders.of(group).drawn
        if count >= _FEWEST_PARTS and size < total * 2 / 3:
            break
        is_repeat = group.kind == "run"
        inside = borders.drawn((picked(group) or group.subgroups()[0] if is_repeat else group).children)
        added = len(inside) - (not is_repeat)
        is_nearly_all = size > 0.9 * total
        if not group.pattern and count + added <= (_LARGEST_FLAT if is_nearly_all else _MOST_PARTS):
            opened.add(group)
            count += added
            closed += [part for part in inside if isinstance(part, Group)]
    return opened


def small_subgraphs(layout_nodes: list[LayoutNode]) -> set[str]:
    """Choose the nodes to open.

    Control flow is opened while the picture stays small, and function calls only if it is nearly empty.
    """
    opened: set[str] = set()
    shown = len(layout_nodes)
    level, nodes = layout_nodes, sum(layout_node.kind in ("node", "group") for layout_node in layout_nodes)
    while True:
        holders = [u for u in level if u.inside and u.kind == "node"]
        holders = [u for u in holders if u.family != "function" or nodes <= _BARE_GRAPH]
        level = []
        pending = list(holders)
        while pending and shown + len(level) <= _MOST_BOXES:
            holder = pending.pop()
            assert holder.inside is not None
            for layout_node in holder.inside():
                (pending if layout_node.kind == "graph" else level).append(layout_node)
        shown += len(level)
        if not holders or shown > _MOST_BOXES:
            return opened
        nodes += sum(layout_node.kind in ("node", "group") for layout_node in level)
        opened.update(layout_node.key for layout_node in holders)


class Choices:
    def __init__(
        self, view: View, structure: Structure, borders: Borders, summarised: Collection[str] = ()
    ) -> None:
        self._structure, self._borders = structure, borders
        self.summarised = summarised
        """The keys of the repeat groups that start closed, with a row for each part of an instance."""
        self._unrolled = set(view.unrolled)
        self._picks: dict[tuple[Group, CallStack], Group] = {}
        for group, calls in filter(None, map(structure.find, view.picks)):
            if (
                group.parent is not None
                and group.parent.kind == "run"
                and group in self.instances(group.parent)
            ):
                self._picks[group.parent, calls] = group
        self.view = replace(
            view,
            open=self._following_picks(view.open),
            closed=self._following_picks(view.closed),
            picks=tuple(
                structure.key(group, calls)
                for (repeat, calls), group in self._picks.items()
                if group is not repeat.children[0] or structure.key(repeat, calls) in summarised
            ),
            options=tuple(option for option in OPTIONS if option in view.options),
        )
        self._chosen = dict.fromkeys(self.view.open, True) | dict.fromkeys(self.view.closed, False)
        self._visited = set(view.unrolled)
        for group, calls in filter(
            None, map(structure.find, (*self._chosen, *view.picks) if summarised else ())
        ):
            self._visited.update(structure.key(outer, calls) for outer in lineage(group.parent))

    def starts_closed(self, key: str) -> bool:
        """Tell whether a repeat group is summarised, and the view names nothing inside it."""
        return key in self.summarised and key not in self._visited

    def chosen(self, key: str) -> bool | None:
        """Tell whether the view asks for a box to be open. Return None if the view does not say."""
        return self._chosen.get(key, self.view.all == "open" if self.view.all else None)

    def picked(self, group: Group, calls: CallStack) -> Group | None:
        """Return the layer that a repeat group shows. Return None for an unrolled one or any other group."""
        if group.kind != "run" or self._structure.key(group, calls) in self._unrolled:
            return None
        return self._picks.get((group, calls)) or self.instances(group)[0]

    def instances(self, repeat: Group) -> list[Group]:
        """Return the layers of a repeat group, without those that a view of a trace leaves out."""
        layers = repeat.subgroups()
        if self._borders.only is None:
            return layers
        return [layer for layer in layers if self._borders.is_drawn(layer)] or layers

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
            place, siblings = step.parent.subgroups().index(step), twin.subgroups()
            if place >= len(siblings):
                return key
            twin = self.picked(twin, calls) or siblings[place]
        return self._structure.key(twin, calls)
