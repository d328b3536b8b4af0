"""Where things are in the nesting: the root, the way to it, and what must open to show a part."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from viewer.diagram.choices import lineage
from viewer.diagram.fit import fit, short_name
from viewer.diagram.scene import Crumb
from viewer.diagram.units import graph_title
from viewer.grouping import Group, Structure
from viewer.grouping.folding import Folding
from viewer.ir import Calls, Graph, Keys, Model, Node, Value


class Spot(NamedTuple):
    part: Node | Value | Graph | Group
    calls: Calls


class Navigator:
    def __init__(self, model: Model, keys: Keys, structure: Structure) -> None:
        self._main, self._keys, self._structure = model.main, keys, structure

    def find(self, key: str) -> Spot | None:
        found = self._keys.find(key) or self._structure.find(key)
        return Spot(*found) if found else None

    def key(self, spot: Spot) -> str:
        part, calls = spot
        return self._structure.key(part, calls) if isinstance(part, Group) else self._keys.of(part, calls)

    def root(self, key: str) -> Spot:
        """A graph or a group. The main graph when the key names neither: a link may outlive its part."""
        part, calls = self.find(key) or Spot(self._main, ())
        if isinstance(part, Node) and part.function is not None:
            return Spot(part.function, (*calls, part))
        return Spot(part, calls) if isinstance(part, Graph | Group) else Spot(self._main, ())

    def around(self, spot: Spot) -> Iterator[Spot]:
        """The groups, graphs and nodes that hold a part, innermost first."""
        part, calls = spot
        while True:
            if not isinstance(part, Graph):
                group = (
                    self._structure.parent(part) if isinstance(part, Node) else getattr(part, "parent", None)
                )
                for outer in reversed(lineage(group)):
                    yield Spot(outer, calls)
                part = part.graph
            elif part.parent is not None:
                part = part.parent
            elif calls:
                part, calls = calls[-1], calls[:-1]
            else:
                return
            yield Spot(part, calls)

    def crumbs(self, root: Spot) -> list[Crumb]:
        spots = [root, *self.around(root)]
        if spots[-1].part is not self._main:
            spots.append(Spot(self._main, ()))
        titled = [(spot, _crumb_title(spot.part)) for spot in reversed(spots)]
        return [Crumb(self.key(spot), fit(title, 48)) for spot, title in titled if title is not None]


def _crumb_title(part: Node | Value | Graph | Group) -> str | None:
    if isinstance(part, Group):
        return part.name
    if not isinstance(part, Graph):
        return None
    node = part.parent
    return f"{short_name(node.name) or node.op_type} · {graph_title(part)}" if node else graph_title(part)


def stand_in(spot: Spot, folding: Folding) -> Spot:
    """The node or terminal value whose box shows a part; a graph or a group stands for itself."""
    part, calls = spot
    if isinstance(part, Value):
        if part.producer is not None:
            part = part.producer
        elif part.uses and folding.is_row(part):
            part = part.uses[0].node
    return Spot(folding.host(part) if isinstance(part, Node) else part, calls)
