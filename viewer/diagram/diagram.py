"""One model's pictures."""

from __future__ import annotations

from msgspec.structs import replace

from viewer.analysis.folding import Folding
from viewer.analysis.shapes import Shapes
from viewer.diagram.assemble import Assembly
from viewer.diagram.defaults import open_by_default
from viewer.diagram.navigate import crumbs, find_root, outward, stand_in
from viewer.diagram.pieces import build_piece
from viewer.diagram.scene import Box, Scene
from viewer.diagram.unit import Unit
from viewer.diagram.units import Units
from viewer.diagram.view import View
from viewer.model import Graph, Keys, Model, Place


class Diagram:
    def __init__(self, model: Model, keys: Keys) -> None:
        self._model, self._keys = model, keys
        self._folding = Folding(model)
        self._units = Units(keys, self._folding)

    def scene(self, view: View, shapes: Shapes, reveal: str = "") -> Scene:
        """With `reveal`, whatever hides that key is opened first."""
        place = self._keys.find(reveal) if reveal else None
        if place is not None:
            place = stand_in(place, self._folding)
            view = self._showing(place, view)
        root = find_root(self._model, self._keys, view.root)
        units = self._units.body(*root, alone=True)
        opened = open_by_default(units).union(view.open).difference(view.closed)

        def is_open(unit: Unit) -> bool:
            return unit.kind == "graph" or unit.key in opened

        drawn = Assembly(build_piece(units, is_open), shapes, self._folding)
        return Scene(
            replace(view, root=self._keys.of(*root)),
            drawn.width,
            drawn.height,
            _start(drawn.boxes),
            crumbs(self._model, self._keys, root),
            drawn.boxes,
            drawn.edges,
            drawn.labels,
            revealed=-1 if place is None else _box_of(self._keys.of(*place), drawn.boxes),
        )

    def _showing(self, place: Place, view: View) -> View:
        part, calls = place
        root = find_root(self._model, self._keys, view.root)
        holders = []
        for scope, holder in outward(part if isinstance(part, Graph) else part.graph, calls):
            if scope == root or holder is None:
                root = scope
                break
            holders.append(self._keys.of(*holder))
        opened = tuple(dict.fromkeys((*view.open, *reversed(holders))))
        closed = tuple(key for key in view.closed if key not in holders)
        return replace(view, root=self._keys.of(*root), open=opened, closed=closed)


def _start(boxes: list[Box]) -> int:
    """The topmost input, unless that lies far down."""
    outer = [index for index, box in enumerate(boxes) if box.parent < 0 and box.kind != "stub"]
    return min(outer, key=lambda index: boxes[index].y + 400 * (boxes[index].kind != "input"), default=-1)


def _box_of(key: str, boxes: list[Box]) -> int:
    shown = (index for index, box in enumerate(boxes) if key in (box.key, box.enter))
    return next((index for index in shown if boxes[index].kind not in ("port", "stub")), -1)
