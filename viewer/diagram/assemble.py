"""Flattens nested clusters into a Scene's boxes, edges and labels, and adds stubs for edges not drawn."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.diagram.clusters import Cluster, Member
from viewer.diagram.flow import FlowDirection
from viewer.diagram.labels import DrawnCluster, operand_labels, type_labels
from viewer.diagram.layout import LayoutItem
from viewer.diagram.layout_node import Wire, member_keys
from viewer.diagram.rows import finish_row
from viewer.diagram.scene import Box, Edge, Label
from viewer.diagram.stubs import Stubs
from viewer.grouping.folding import Folding
from viewer.shapes import Shapes

_SIDE_MARGIN = 100
"""Keeps the labels at the sides inside the picture."""
_END_MARGIN = 24


def _port(wires: tuple[Wire, ...], x: int, top: int, bottom: int, parent: int) -> Box:
    return Box("port", x, top, 0, bottom - top, wires[0].key, parent=parent, members=member_keys(wires))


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
            key, members = input_edge.wire.key, member_keys(input_edge.wires)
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
        if self._flow.shows_types or self._flow.shows_names:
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
