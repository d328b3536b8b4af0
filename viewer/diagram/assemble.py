"""Flattens nested pieces into a Scene's boxes, edges and labels."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.diagram.flow import FlowDirection
from viewer.diagram.labels import DrawnPiece, operand_labels, type_labels
from viewer.diagram.layout import LayoutItem
from viewer.diagram.pieces import Member, Piece
from viewer.diagram.rows import finish_row
from viewer.diagram.scene import Box, Edge, Label
from viewer.diagram.stubs import Stubs
from viewer.grouping.folding import Folding
from viewer.shapes import Shapes

_SIDE_MARGIN = 100
"""So that labels at the sides are inside the picture."""
_END_MARGIN = 24


class Assembly:
    def __init__(self, piece: Piece, flow: FlowDirection, shapes: Shapes, folding: Folding) -> None:
        self.boxes: list[Box] = []
        self.edges: list[Edge] = []
        self.labels: list[Label] = []
        self._across = piece.layout.width + 2 * _SIDE_MARGIN
        self.width, self.height = flow.turn(self._across, piece.layout.height + 2 * _END_MARGIN)
        self._flow, self._shapes, self._folding = flow, shapes, folding
        self._stubs = Stubs(self.boxes, self.edges, flow)
        self._add_piece(piece, _SIDE_MARGIN, _END_MARGIN, -1)
        self._stubs.join()
        if flow.horizontal:
            self._turn()

    def _turn(self) -> None:
        for box in self.boxes:
            box.x, box.y, box.w, box.h = box.y, box.x, box.h, box.w
        for edge in self.edges:
            edge.points[0::2], edge.points[1::2] = edge.points[1::2], edge.points[0::2]

    def _add_piece(self, piece: Piece, left: int, top: int, parent: int) -> tuple[list[int], list[int]]:
        """Returns the boxes of its entries and exits."""
        layout, first = piece.layout, len(piece.entries)
        frame = self.boxes[parent] if parent >= 0 else None
        centres = [left + x for x in layout.centres]
        ports: list[int] = []
        for wire, x in zip(piece.entries, centres, strict=False):
            assert frame is not None
            ports.append(self._add(Box("port", x, frame.y, 0, top - frame.y, wire.key, parent=parent)))
        ends: list[tuple[int, Sequence[int], Sequence[int]]] = [(port, (), ()) for port in ports]
        for index, member in enumerate(piece.members, first):
            ends.append(
                self._add_member(member, piece.items[index], centres[index], top + layout.tops[index], parent)
            )
        for wire, x in zip(piece.exits, centres[len(ends) :], strict=True):
            assert frame is not None
            y = top + layout.height
            ports.append(self._add(Box("port", x, y, 0, frame.y + frame.h - y, wire.key, parent=parent)))
            ends.append((ports[-1], (), ()))

        edge_of: dict[int, int] = {}
        for index, (link, intake, route) in enumerate(
            zip(piece.links, piece.intakes, layout.routes, strict=True)
        ):
            if not route:
                continue
            source, _, exits = ends[link.source]
            target, entries, _ = ends[link.target]
            if exits:
                source = next(port for port in exits if self.boxes[port].key == intake.wire.key)
            points = route.copy()
            points[0::2] = [x + left for x in route[0::2]]
            points[1::2] = [y + top for y in route[1::2]]
            edge_of[index] = len(self.edges)
            target = entries[link.inlet] if entries else target
            self.edges.append(Edge(intake.wire.key, source, target, points, intake.dashed))
        bounds = (frame.x + 4, frame.x + frame.w - 4) if frame else (4, self._across - 4)
        drawn = DrawnPiece(piece, edge_of, self.edges, left, bounds, self._flow)
        if self._flow.shows_types:
            self.labels += type_labels(drawn, self._shapes)
        self.labels += operand_labels(drawn)
        return ports[:first], ports[first:]

    def _add_member(
        self, member: Member, item: LayoutItem, centre: int, top: int, parent: int
    ) -> tuple[int, Sequence[int], Sequence[int]]:
        """Returns its box, and those of its entries and exits."""
        unit = member.unit
        box = Box(unit.kind, centre - item.width // 2, top, item.width, item.height, unit.key, unit.title)
        box.note, box.family, box.parent, box.enter = unit.note, unit.family, parent, unit.enter
        box.stacked, box.picker, box.members = unit.stacked, unit.picker, unit.members
        if plans := unit.shown_rows(member.inner is not None):
            box.rows = tuple([finish_row(row, self._shapes, unit.calls, self._folding) for row in plans])
        if unit.inside is not None and unit.kind != "graph":
            box.kind, box.toggle = ("frame", "close") if member.inner else (unit.kind, "open")
        index = self._add(box)
        self._stubs.add(member, index)
        if member.inner is None:
            return index, (), ()
        across, along = member.inner_corner
        return index, *self._add_piece(member.inner, box.x + across, top + along, index)

    def _add(self, box: Box) -> int:
        self.boxes.append(box)
        return len(self.boxes) - 1
