"""One model's pictures."""

from __future__ import annotations

from msgspec.structs import replace

from viewer.diagram.assemble import Assembly
from viewer.diagram.borders import Borders
from viewer.diagram.bundles import Branch, bundle_terminals
from viewer.diagram.choices import Choices
from viewer.diagram.defaults import small_bodies
from viewer.diagram.flow import flow_for
from viewer.diagram.navigate import Navigator, Spot, stand_in
from viewer.diagram.pieces import build_piece
from viewer.diagram.scene import Box, Scene
from viewer.diagram.unit import LayoutNode
from viewer.diagram.units import Units
from viewer.diagram.view import View
from viewer.grouping import Group, Structure
from viewer.grouping.folding import Folding
from viewer.inspector.trace import traced
from viewer.ir import Graph, Keys, Model, Node, Value
from viewer.ir.expansion import DEEPEST_CALL
from viewer.shapes import Shapes

_MOST_CALLED_BOXES = 20_000
"""Open all stops opening calls here, since functions can multiply without bound."""


class Diagram:
    def __init__(self, model: Model, keys: Keys, structure: Structure) -> None:
        self._model, self._keys, self._structure = model, keys, structure
        self._navigator = Navigator(model, keys, structure)
        self._last_borders: tuple[object, Borders] | None = None

    def scene(self, view: View, shapes: Shapes, reveal: str = "") -> Scene:
        """With `reveal`, whatever hides that key is opened first."""
        borders = self._borders(view)
        target = self._navigator.find(reveal) if reveal else None
        if target is not None:
            view, target = self._showing(target, view)
            borders = self._borders(view)
        root = self._navigator.root(view.root)
        view = replace(
            view, root=self._navigator.key(root), only=view.only if borders.only is not None else ()
        )
        choices = Choices(view, self._structure)
        units = Units(self._keys, self._structure, borders, choices)
        if isinstance(root.part, Group):
            graph, top = root.part.graph, units.group_alone(root.part, root.calls)
        else:
            assert isinstance(root.part, Graph)
            graph, top = root.part, units.body(root.part, root.calls, alone=True)
        flow = flow_for(choices.view.options)
        piece = build_piece(bundle_terminals(_unfold(top, choices, self._model.room_for_calls)), flow)
        drawn = Assembly(piece, flow, shapes, borders.folding)
        return Scene(
            choices.view,
            drawn.width,
            drawn.height,
            _start(drawn.boxes, flow.horizontal),
            self._navigator.crumbs(root),
            drawn.boxes,
            drawn.edges,
            drawn.labels,
            units.groups.is_flat(graph),
            flow.horizontal,
            -1 if target is None else self._box_of(target, drawn.boxes, borders),
        )

    def _borders(self, view: View) -> Borders:
        weights, arithmetic = "weights" not in view.options, "arithmetic" not in view.options
        if self._last_borders is None or self._last_borders[0] != (weights, arithmetic, view.only):
            folding = self._structure.folding
            if not (weights and arithmetic):
                folding = Folding(self._model, weights=weights, arithmetic=arithmetic)
            only = traced(self._model, self._keys, self._structure, view.only) if view.only else None
            self._last_borders = (weights, arithmetic, view.only), Borders(folding, only)
        return self._last_borders[1]

    def _showing(self, spot: Spot, view: View) -> tuple[View, Spot]:
        """The view in which a part is in sight, and what stands for it there."""
        borders = self._borders(view)
        if view.only and isinstance(spot.part, Value):
            readers = [use.node for use in spot.part.uses if borders.is_drawn(use.node)]
            if readers and spot.part.producer is not None and not borders.is_drawn(spot.part.producer):
                spot = Spot(readers[0], spot.calls)
        spot = stand_in(spot, borders.folding)
        if view.only and isinstance(spot.part, Node | Group) and not borders.is_drawn(spot.part):
            view = replace(view, only=())
        root, holders, picks = self._navigator.root(view.root), [], []
        for outer in (spot, *self._navigator.around(spot)):
            if outer == root:
                break
            part, key = outer.part, self._navigator.key(outer)
            if isinstance(part, Group) and part.parent is not None and part.parent.kind == "run":
                picks.append(key)
            if outer is not spot and not isinstance(part, Graph):
                holders.append(key)
        else:
            root = outer
        view = replace(view, root=self._navigator.key(root), picks=(*view.picks, *picks))
        view = Choices(view, self._structure).view
        closed = tuple(key for key in view.closed if key not in holders)
        return replace(view, open=(*view.open, *reversed(holders)), closed=closed), spot

    def _box_of(self, spot: Spot, boxes: list[Box], borders: Borders) -> int:
        """A group that has no box of its own is shown by its first node."""
        spots = [spot]
        if isinstance(spot.part, Group):
            node = borders.folding.host(min(spot.part.nodes(), key=lambda node: not borders.is_drawn(node)))
            spots += [Spot(node, spot.calls), *self._navigator.around(Spot(node, spot.calls))]
        for key in filter(None, map(self._navigator.key, spots)):
            for index, box in enumerate(boxes):
                is_terminal = box.kind in ("input", "output")
                if box.kind not in ("port", "stub") and (
                    key in (box.key, box.enter) or (is_terminal and key in box.members)
                ):
                    return index
        return -1


def _unfold(top: list[LayoutNode], choices: Choices, room: int) -> list[Branch]:
    """Builds the inside of every unit that is open."""
    small = small_bodies(top)
    called = 0

    def branch(unit: LayoutNode) -> Branch:
        nonlocal called
        is_open = unit.is_open
        if unit.inside is not None and is_open is None:
            chosen = choices.chosen(unit.key)
            is_open = unit.key in small if chosen is None else chosen
            is_full = called > min(room, _MOST_CALLED_BOXES) or len(unit.calls) >= DEEPEST_CALL
            if unit.family == "function" and is_full:
                is_open = unit.key in choices.view.open
        if unit.inside is None or not is_open:
            return Branch(unit, None)
        inside = unit.inside()
        called += len(inside) * (unit.family == "function" or bool(unit.calls))
        return Branch(unit, [branch(inner) for inner in inside])

    return [branch(unit) for unit in top]


def _start(boxes: list[Box], horizontal: bool) -> int:
    """The first input along the flow, unless that lies far in."""

    def lateness(index: int) -> int:
        box = boxes[index]
        return (box.x if horizontal else box.y) + 400 * (box.kind != "input")

    outer = [index for index, box in enumerate(boxes) if box.parent < 0 and box.kind != "stub"]
    return min(outer, key=lateness, default=-1)
