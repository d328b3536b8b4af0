"""The named ends of edges that are too long to draw: arriving on one side, leaving on the other."""

from __future__ import annotations

from viewer.diagram.fit import columns, fit, pixels, short_name
from viewer.diagram.flow import FlowDirection
from viewer.diagram.measure import MOST_STUBS, STUB_COLUMNS, STUB_HEIGHT, STUB_RUN
from viewer.diagram.pieces import Member
from viewer.diagram.scene import ROW_SIZE, TEXT_INSET, Box, Edge
from viewer.diagram.wires import Wire


class Stubs:
    def __init__(self, boxes: list[Box], edges: list[Edge], flow: FlowDirection) -> None:
        self._boxes, self._edges, self._flow = boxes, edges, flow
        self._makers: dict[Wire, int] = {}
        self._first_readers: dict[Wire, int] = {}
        self._arriving: list[tuple[Box, Wire]] = []
        self._leaving: list[tuple[Box, Wire]] = []

    def add(self, member: Member, owner: int) -> None:
        # Members inside a frame come after it, so the innermost maker wins.
        for wire in member.unit.makes:
            self._makers[wire] = owner
        if member.stubs_in:
            wires = [intake.wire for intake in member.stubs_in]
            prefixes = [
                f"{i.operand if len(i.operand) < 5 else i.slot}: " if i.operand else ""
                for i in member.stubs_in
            ]
            self._add_side(owner, wires, prefixes, arriving=True)
            for wire in wires:
                self._first_readers.setdefault(wire, owner)
        if member.stubs_out:
            self._add_side(owner, member.stubs_out, [""] * len(member.stubs_out), arriving=False)

    def join(self) -> None:
        for stub, wire in self._arriving:
            stub.jump = self._makers.get(wire, -1)
        for stub, wire in self._leaving:
            stub.jump = self._first_readers.get(wire, -1)

    def _add_side(self, owner: int, wires: list[Wire], prefixes: list[str], *, arriving: bool) -> None:
        box = self._boxes[owner]
        for place, (wire, prefix) in enumerate(zip(wires[:MOST_STUBS], prefixes, strict=False)):
            is_rest = place == MOST_STUBS - 1 and len(wires) > MOST_STUBS
            title = prefix + fit(short_name(wire.value.name), STUB_COLUMNS - len(prefix))
            title = f"{len(wires) - place:,} more" if is_rest else title
            width, height = self._flow.turn(pixels(columns(title), ROW_SIZE) + 2 * TEXT_INSET, STUB_HEIGHT)
            x = box.x - STUB_RUN - width if arriving else box.x + box.w + STUB_RUN
            y = box.y + 2 + (2 * place + 1) * self._flow.stub_pitch // 2
            key = box.key if is_rest else wire.key
            stub = Box("stub", x, y - height // 2, width, height, key, title, parent=box.parent)
            index = len(self._boxes)
            self._boxes.append(stub)
            if arriving:
                self._edges.append(Edge(key, index, owner, [x + width, y, box.x, y]))
            else:
                self._edges.append(Edge(key, owner, index, [box.x + box.w, y, x, y]))
            if not is_rest:
                (self._arriving if arriving else self._leaving).append((stub, wire))
