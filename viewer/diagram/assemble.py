"""Flattens nested clusters into a Scene's boxes, edges and labels, and adds stubs for edges not drawn."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from viewer.diagram.bundles import by_bundle
from viewer.diagram.clusters import Cluster, Member
from viewer.diagram.fit import columns, fit, pixels, short_name
from viewer.diagram.flow import MOST_STUBS, STUB_COLUMNS, STUB_EDGE_LENGTH, STUB_HEIGHT, FlowDirection
from viewer.diagram.labels import DrawnCluster, operand_labels, type_labels
from viewer.diagram.layout import LayoutItem
from viewer.diagram.layout_node import Wire
from viewer.diagram.rows import finish_row
from viewer.diagram.scene import ROW_SIZE, TEXT_INSET, Box, Edge, Label
from viewer.grouping.folding import Folding
from viewer.shapes import Shapes

_SIDE_MARGIN = 100
"""Keeps the labels at the sides inside the picture."""
_END_MARGIN = 24


def _members(wires: tuple[Wire, ...]) -> tuple[str, ...]:
    return tuple([wire.key for wire in wires]) if len(wires) > 1 else ()


def _port(wires: tuple[Wire, ...], x: int, top: int, bottom: int, parent: int) -> Box:
    return Box("port", x, top, 0, bottom - top, wires[0].key, parent=parent, members=_members(wires))


class Stubs:
    """Adds stubs: the small named boxes that replace the two ends of an edge that is too long to draw."""

    def __init__(self, boxes: list[Box], edges: list[Edge], flow: FlowDirection) -> None:
        self._boxes, self._edges, self._flow = boxes, edges, flow
        self._producers: dict[Wire, int] = {}
        self._first_consumers: dict[Wire, int] = {}
        self._arriving: list[tuple[Box, Wire]] = []
        self._leaving: list[tuple[Box, Wire]] = []

    def add(self, member: Member, owner: int) -> None:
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
                self._first_consumers.setdefault(wire, owner)
        if member.stubs_out:
            bundles = by_bundle(member.stubs_out)
            self._add_side(owner, bundles, [""] * len(bundles), arriving=False)

    def join(self) -> None:
        for stub, wire in self._arriving:
            stub.jump = self._producers.get(wire, -1)
        for stub, wire in self._leaving:
            stub.jump = self._first_consumers.get(wire, -1)

    def _add_side(
        self, owner: int, bundles: list[tuple[Wire, ...]], prefixes: list[str], *, arriving: bool
    ) -> None:
        box = self._boxes[owner]
        for place, (wires, prefix) in enumerate(zip(bundles[:MOST_STUBS], prefixes, strict=False)):
            is_rest = place == MOST_STUBS - 1 and len(bundles) > MOST_STUBS
            wire, members = wires[0], () if is_rest else _members(wires)
            title = prefix + fit(short_name(wire.value.name), STUB_COLUMNS - len(prefix))
            title = f"{len(wires):,} values" if members else title
            title = f"{sum(map(len, bundles[place:])):,} more" if is_rest else title
            width, height = self._flow.orient(pixels(columns(title), ROW_SIZE) + 2 * TEXT_INSET, STUB_HEIGHT)
            x = box.x - STUB_EDGE_LENGTH - width if arriving else box.x + box.w + STUB_EDGE_LENGTH
            y = box.y + 2 + (2 * place + 1) * self._flow.stub_pitch // 2
            key = box.key if is_rest else wire.key
            stub = Box(
                "stub", x, y - height // 2, width, height, key, title, parent=box.parent, members=members
            )
            index = len(self._boxes)
            self._boxes.append(stub)
            if arriving:
                self._edges.append(Edge(key, index, owner, [x + width, y, box.x, y], members=members))
            else:
                self._edges.append(Edge(key, owner, index, [box.x + box.w, y, x, y], members=members))
            if not is_rest:
                (self._arriving if arriving else self._leaving).append((stub, wire))


class Assembly:
    def __init__(self, cluster: Cluster, flow: FlowDirection, shapes: Shapes, folding: Folding) -> None:
        self.boxes: list[Box] = []
        self.edges: list[Edge] = []
        self.labels: list[Label] = []
        self._across = cluster.layout.width + 2 * _SIDE_MARGIN
        self.width, self.height = flow.orient(self._across, cluster.layout.height + 2 * _END_MARGIN)
        self._flow, self._shapes, self._folding = flow, shapes, folding
        self._stubs = Stubs(self.boxes, self.edges, flow)
        self._add_cluster(cluster, _SIDE_MARGIN, _END_MARGIN, -1)
        self._stubs.join()
        if flow.horizontal:
            self._transpose()

    def _transpose(self) -> None:
        for box in self.boxes:
            box.x, box.y, box.w, box.h = box.y, box.x, box.h, box.w
        for edge in self.edges:
            edge.points[0::2], edge.points[1::2] = edge.points[1::2], edge.points[0::2]

    def _add_cluster(self, cluster: Cluster, left: int, top: int, parent: int) -> tuple[list[int], list[int]]:
        """Add a cluster's boxes, edges and labels. Return the box indexes of its entry and exit ports."""
        layout, first = cluster.layout, len(cluster.entries)
        frame = self.boxes[parent] if parent >= 0 else None
        centres = [left + x for x in layout.centres]
        ports: list[int] = []
        for wires, x in zip(cluster.entries, centres, strict=False):
            assert frame is not None
            ports.append(self._add(_port(wires, x, frame.y, top, parent)))
        ends: list[tuple[int, Sequence[int], Sequence[int]]] = [(port, (), ()) for port in ports]
        for index, member in enumerate(cluster.members, first):
            item, y = cluster.items[index], top + layout.tops[index]
            ends.append(self._add_member(member, item, centres[index], y, parent))
        for wires, x in zip(cluster.exits, centres[len(ends) :], strict=True):
            assert frame is not None
            y = top + layout.height
            ports.append(self._add(_port(wires, x, y, frame.y + frame.h, parent)))
            ends.append((ports[-1], (), ()))

        edge_of: dict[int, int] = {}
        for index, (link, input_edge, route) in enumerate(
            zip(cluster.links, cluster.input_edges, layout.routes, strict=True)
        ):
            if not route:
                continue
            source, _, exits = ends[link.source]
            target, entries, _ = ends[link.target]
            key, members = input_edge.wire.key, _members(input_edge.wires)
            if exits:
                source = next(p for p in exits if key in (self.boxes[p].key, *self.boxes[p].members))
            points = route.copy()
            points[0::2] = [x + left for x in route[0::2]]
            points[1::2] = [y + top for y in route[1::2]]
            edge_of[index] = len(self.edges)
            target = entries[link.inlet] if entries else target
            self.edges.append(Edge(key, source, target, points, input_edge.dashed, members))
        bounds = (frame.x + 4, frame.x + frame.w - 4) if frame else (4, self._across - 4)
        drawn = DrawnCluster(cluster, edge_of, self.edges, left, bounds, self._flow)
        if self._flow.shows_types:
            self.labels += type_labels(drawn, self._shapes)
        self.labels += operand_labels(drawn)
        return ports[:first], ports[first:]

    def _add_member(
        self, member: Member, item: LayoutItem, centre: int, top: int, parent: int
    ) -> tuple[int, Sequence[int], Sequence[int]]:
        """Add a member's box and contents. Return the indexes of its box, entry ports and exit ports."""
        layout_node = member.layout_node
        box = Box(layout_node.kind, centre - item.width // 2, top, item.width, item.height, parent=parent)
        box.key, box.title, box.note = layout_node.key, layout_node.title, layout_node.note
        box.family, box.enter = layout_node.family, layout_node.enter
        box.stacked, box.picker, box.members = layout_node.stacked, layout_node.picker, layout_node.members
        plans = layout_node.shown_rows()
        box.rows = tuple([finish_row(row, self._shapes, layout_node.calls, self._folding) for row in plans])
        if layout_node.inside is not None and layout_node.kind != "graph":
            box.kind, box.toggle = ("frame", "close") if member.inner else (layout_node.kind, "open")
        index = self._add(box)
        self._stubs.add(member, index)
        if member.inner is None:
            return index, (), ()
        across, along = member.inner_corner
        return index, *self._add_cluster(member.inner, box.x + across, top + along, index)

    def _add(self, box: Box) -> int:
        self.boxes.append(box)
        return len(self.boxes) - 1
