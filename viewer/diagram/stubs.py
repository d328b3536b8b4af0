"""Adds stubs: the small boxes that replace the two ends of an edge that is too long to draw."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

from viewer.diagram.bundles import by_bundle
from viewer.diagram.clusters import Member
from viewer.diagram.fit import columns, fit, pixels
from viewer.diagram.flow import MOST_STUBS, STUB_COLUMNS, STUB_EDGE_LENGTH, STUB_HEIGHT, FlowDirection
from viewer.diagram.layout_node import LayoutNode, Wire, member_keys
from viewer.diagram.scene import ROW_SIZE, TEXT_INSET, Box, Edge
from viewer.diagram.siblings import Siblings, short_name


class _Stub(NamedTuple):
    box: Box
    edge: Edge
    wires: tuple[Wire, ...]
    prefix: str
    arriving: bool


class Stubs:
    def __init__(self, boxes: list[Box], edges: list[Edge], flow: FlowDirection) -> None:
        self._boxes, self._edges, self._flow = boxes, edges, flow
        self._layout_nodes: dict[int, LayoutNode] = {}
        self._producers: dict[Wire, int] = {}
        self._consumers: dict[Wire, dict[int, None]] = {}
        self._stubs: list[_Stub] = []

    def add(self, member: Member, owner: int) -> None:
        self._layout_nodes[owner] = member.layout_node
        # The members inside a frame are added after it, so the innermost producer wins.
        for wire in member.layout_node.writes:
            self._producers[wire] = owner
        if member.stubs_in:
            bundles = [input_edge.wires for input_edge in member.stubs_in]
            prefixes = [
                f"{i.operand if len(i.operand) < 5 else i.slot}: " if i.operand and not i.members else ""
                for i in member.stubs_in
            ]
            self._add_side(owner, bundles, prefixes, arriving=True)
            for wire in chain.from_iterable(bundles):
                self._consumers.setdefault(wire, {})[owner] = None
        if member.stubs_out:
            bundles = by_bundle(member.stubs_out)
            self._add_side(owner, bundles, [""] * len(bundles), arriving=False)

    def join(self) -> None:
        """Link each stub to the box at its other end, and name that box in its title."""
        siblings = Siblings(map(self._name, self._layout_nodes))
        for stub in self._stubs:
            found = self._other_ends(stub)
            count = f"×{len(stub.wires):,} " if stub.wires[1:] else ""
            value, start = stub.wires[0].value, stub.prefix + count
            if not found:
                self._entitle(stub, start + short_name(value, self._flow.stub_columns - columns(start)))
                continue
            stub.box.jump = found[0]
            if self._flow.shows_names and not count:
                start += short_name(value, self._flow.stub_columns - STUB_COLUMNS - 1) + " "
            start += "from " if stub.arriving else "to "
            others = f" +{len(found) - 1}" if found[1:] else ""
            room = self._flow.stub_columns - columns(start + others)
            self._entitle(stub, start + siblings.shorten(self._name(found[0]), max(room, 1)) + others)

    def _other_ends(self, stub: _Stub) -> list[int]:
        if stub.arriving:
            return [self._producers[wire] for wire in stub.wires[:1] if wire in self._producers]
        return list(dict.fromkeys(end for wire in stub.wires for end in self._consumers.get(wire, ())))

    def _name(self, index: int) -> str:
        """Return the name of a box. A box without one has its title, after those of the frames around it."""
        layout_node, parent = self._layout_nodes[index], self._boxes[index].parent
        if layout_node.name:
            return layout_node.name
        title = layout_node.title.partition(": " if layout_node.kind == "graph" else " · ")[0]
        while parent >= 0 and self._boxes[parent].picker:
            parent = self._boxes[parent].parent
        return title if parent < 0 else f"{self._name(parent)}/{title}"

    def _entitle(self, stub: _Stub, title: str) -> None:
        """Give a stub its title and its size. It grows away from the point at which its edge ends."""
        box, points = stub.box, stub.edge.points
        box.title = fit(title, self._flow.stub_columns)
        box.w, box.h = self._flow.orient(pixels(columns(box.title), ROW_SIZE) + 2 * TEXT_INSET, STUB_HEIGHT)
        box.x, box.y = points[0] - box.w if stub.arriving else points[2], points[1] - box.h // 2

    def _add_side(
        self, owner: int, bundles: list[tuple[Wire, ...]], prefixes: list[str], *, arriving: bool
    ) -> None:
        box = self._boxes[owner]
        for place, (wires, prefix) in enumerate(zip(bundles[:MOST_STUBS], prefixes, strict=False)):
            is_rest = place == MOST_STUBS - 1 and len(bundles) > MOST_STUBS
            key, members = (box.key, ()) if is_rest else (wires[0].key, member_keys(wires))
            y = box.y + 2 + (2 * place + 1) * self._flow.stub_pitch // 2
            index, left, right = len(self._boxes), box.x, box.x + box.w
            if arriving:
                edge = Edge(key, index, owner, [left - STUB_EDGE_LENGTH, y, left, y], members=members)
            else:
                edge = Edge(key, owner, index, [right, y, right + STUB_EDGE_LENGTH, y], members=members)
            self._edges.append(edge)
            self._boxes.append(Box("stub", 0, 0, 0, 0, key, parent=box.parent, members=members))
            stub = _Stub(self._boxes[index], edge, wires, prefix, arriving)
            if is_rest:
                self._entitle(stub, f"{sum(map(len, bundles[place:])):,} more")
            else:
                self._stubs.append(stub)
