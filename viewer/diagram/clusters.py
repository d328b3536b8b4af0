"""Lays out the contents of each open box as a separate cluster, with ports where edges cross its border.

In its parent's layout, a cluster is a single item of known size.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from viewer.diagram import layout
from viewer.diagram.bundles import bundle_of, by_bundle, join_edges, join_stubs
from viewer.diagram.fit import columns
from viewer.diagram.flow import MOST_STUBS, FlowDirection, header_size, name_width, round_up
from viewer.diagram.layout import Layout, LayoutEdge, LayoutGraph, LayoutItem
from viewer.diagram.layout.wrap import PORT_PITCH, with_entries_before
from viewer.diagram.layout_node import InputEdge, LayoutNode, Wire
from viewer.diagram.scene import PICKER_WIDTH

FRAME_PADDING = 14
_PORT = LayoutItem(2, 0, 8, (0,), (0,))
_MOST_SPACED_OUTLETS, _MOST_SPACED_INLETS = 6, 12
Ports = Sequence[tuple[Wire, ...]]
"""The wires of each port: one, or several of a bundle."""


@dataclass(eq=False, slots=True)
class Member:
    """A layout node as a member of a cluster."""

    layout_node: LayoutNode
    stubs_in: list[InputEdge] = field(default_factory=list)
    stubs_out: list[Wire] = field(default_factory=list)
    arriving: list[InputEdge] = field(default_factory=list)
    leaving: dict[Wire, int] = field(default_factory=dict)
    """The outlet of each wire that leaves on a drawn link."""
    inner: Cluster | None = None
    inner_corner: tuple[int, int] = (0, 0)
    """The offset of the inner cluster from this member's corner, across and along the flow."""


@dataclass(eq=False, slots=True)
class Cluster:
    """The laid-out contents of one open box. `items` has the entry ports, then members, then exit ports."""

    entries: Ports
    members: list[Member]
    exits: Ports
    links: Sequence[LayoutEdge]
    input_edges: list[InputEdge]
    """The input edge that each link represents."""
    items: tuple[LayoutItem, ...]
    layout: Layout


def build_cluster(
    siblings: Sequence[LayoutNode],
    flow: FlowDirection,
    entries: Ports = (),
    exits: Ports = (),
    leaving_by_stub: Collection[Wire] = (),
) -> Cluster:
    """Lay out sibling boxes. A wire that no entry port or member produces arrives by a stub."""
    members = [Member(layout_node) for layout_node in siblings]
    first = len(entries)
    links, input_edges = _connect(members, entries, exits)
    count = first + len(members) + len(exits)
    plan = layout.plan(LayoutGraph(count, tuple(links), first, len(exits), flow.keeps_long_edges))
    stubbed = set(leaving_by_stub)
    for link, input_edge, kept in zip(links, input_edges, plan.kept, strict=True):
        if link.target - first < len(members):
            target = members[link.target - first]
            (target.arriving if kept else target.stubs_in).append(input_edge)
        if not kept:
            stubbed.update(input_edge.wires)
        elif link.source >= first:
            members[link.source - first].leaving.update(dict.fromkeys(input_edge.wires, link.outlet))

    items = []
    for member in members:
        if stubbed:
            member.stubs_out = [wire for wire in member.layout_node.writes if wire in stubbed]
        inside = member.layout_node.children
        item = _box(member, flow) if inside is None else _frame(member, inside, flow)
        member.stubs_in = join_stubs(member.stubs_in)
        stubs = min(max(len(member.stubs_in), len(by_bundle(member.stubs_out))), MOST_STUBS)
        if stubs:
            length = max(item.height, stubs * flow.stub_pitch + 4)
            item = item._replace(height=length, reserve=round_up(item.width + 2 * flow.stub_room))
        items.append(item)
    for index, (link, input_edge) in enumerate(zip(links, input_edges, strict=True)):
        inner = members[link.target - first].inner if link.target - first < len(members) else None
        if inner is not None and plan.kept[index]:
            inlet = next(place for place, wires in enumerate(inner.entries) if input_edge.wire in wires)
            links[index] = link._replace(inlet=inlet)
    all_items = (*[_PORT] * first, *items, *[_PORT] * len(exits))
    placed = layout.place(plan, all_items, tuple(links), flow.spacing)
    return Cluster(entries, members, exits, links, input_edges, all_items, placed)


def _connect(members: list[Member], entries: Ports, exits: Ports) -> tuple[list[LayoutEdge], list[InputEdge]]:
    # A wire can have several producers: both branches of an If, or a name that a broken file defines twice.
    producers: dict[Wire, list[tuple[int, int]]] = {
        wire: [(index, 0)] for index, wires in enumerate(entries) for wire in wires
    }
    for index, member in enumerate(members, len(entries)):
        outlets: dict[object, int] = {}
        for outlet, wire in enumerate(member.layout_node.writes):
            producers.setdefault(wire, []).append((index, outlets.setdefault(bundle_of(wire), outlet)))
    joined: dict[tuple[LayoutEdge, int], list[InputEdge]] = {}

    def add(input_edge: InputEdge, target: int, *, may_join: bool) -> None:
        for source, outlet in producers.get(input_edge.wire, ()):
            apart = -1 if may_join and input_edge.wire.bundle is not None else len(joined)
            joined.setdefault((LayoutEdge(source, outlet, target), apart), []).append(input_edge)

    for index, member in enumerate(members, len(entries)):
        for input_edge in member.layout_node.reads:
            if input_edge.wire not in producers:
                member.stubs_in.append(input_edge)
            # An operand with a name keeps an edge of its own.
            add(input_edge, index, may_join=not input_edge.operand or member.layout_node.children is not None)
    for index, wires in enumerate(exits, len(entries) + len(members)):
        for wire in wires:
            add(InputEdge(wire), index, may_join=True)
    return [link for link, _ in joined], [
        join_edges(edges) if edges[1:] else edges[0] for edges in joined.values()
    ]


def _box(member: Member, flow: FlowDirection) -> LayoutItem:
    across, along = flow.orient(*header_size(member.layout_node))
    arriving, leaving = member.arriving, set(member.leaving.values())
    pitch = flow.inlet_pitches[0]
    if len(arriving) > 1:
        longest = max([len(input_edge.operand) for input_edge in arriving])
        pitch = flow.inlet_pitches[(longest > 0) + (longest > 2)]
        # With two incoming edges, leave room for either of them to arrive at the centre.
        gaps = max(len(arriving) - 1, 1 if flow.horizontal else 2)
        across = max(across, round_up(min(gaps, _MOST_SPACED_INLETS) * pitch + 24))
    outlets = [0] * len(member.layout_node.writes)
    name_room = _name_room(member, flow)
    if len(leaving) > 1:
        across = max(across, min(len(leaving), _MOST_SPACED_OUTLETS) * max(flow.outlet_pitch, name_room))
        for place, outlet in enumerate(sorted(leaving)):
            outlets[outlet] = across * (2 * place + 1) // (2 * len(leaving)) - across // 2
    reserve = max(across, flow.label_room, name_room) if leaving else across
    if not flow.horizontal and any(wire.quantiser for wire in member.leaving):
        # The shape has only one of the label's two lines.
        reserve = max(reserve, round_up(flow.label_room * 3 // 2))
    return LayoutItem(across, along, reserve, tuple(outlets), None, pitch, labelled=bool(leaving))


def _name_room(member: Member, flow: FlowDirection) -> int:
    """Return the width across the flow that the longest name on a box's outgoing edges needs."""
    if flow.horizontal or not flow.shows_names or not member.leaving:
        return 0
    return name_width(min(max(columns(wire.value.name) for wire in member.leaving), flow.name_columns))


def _frame(member: Member, inside: list[LayoutNode], flow: FlowDirection) -> LayoutItem:
    layout_node = member.layout_node
    entries = by_bundle(wire for input_edge in member.arriving for wire in input_edge.wires)
    inner = member.inner = build_cluster(inside, flow, entries, by_bundle(member.leaving), member.stubs_out)
    inner.layout = layout_node.wrapped or inner.layout
    # Stubs attach to the real consumers and producers inside. Only the others stay on the frame.
    read = {input_edge.wire for other in inner.members for input_edge in other.layout_node.reads}
    made = {wire for other in inner.members for wire in other.layout_node.writes}
    member.stubs_in = [edge for edge in member.stubs_in if not read.issuperset(edge.wires)]
    member.stubs_out = [wire for wire in member.stubs_out if wire not in made]

    header_width, header_height = header_size(layout_node)
    least_across, least_along = flow.orient(header_width, 0)
    header_across, header_along = flow.orient(0, header_height)
    across = round_up(max(least_across, header_across + inner.layout.width + 2 * FRAME_PADDING))
    has_picker_on_top = layout_node.picker is not None and not flow.horizontal
    if has_picker_on_top:
        across = max(across, round_up(PICKER_WIDTH + PORT_PITCH * (len(entries) + 1)))
    left = (across + header_across - inner.layout.width) // 2
    if has_picker_on_top:
        limit = across - PICKER_WIDTH - PORT_PITCH - left
        inner.layout = with_entries_before(inner.layout, inner.links, len(entries), limit)
    top = header_along + FRAME_PADDING * (not entries)
    along = max(least_along, top + inner.layout.height + FRAME_PADDING * (not inner.exits))
    member.inner_corner = left, top
    offsets = [left + x - across // 2 for x in inner.layout.centres]
    outlets = [0] * len(layout_node.writes)
    for wires, offset in zip(inner.exits, offsets[len(entries) + len(inside) :], strict=True):
        outlets[member.leaving[wires[0]]] = offset
    labelled = bool(member.leaving) and layout_node.kind == "node"
    inlets = tuple(offsets[: len(entries)])
    reserve = max(across, _name_room(member, flow)) if labelled else across
    return LayoutItem(across, along, reserve, tuple(outlets), inlets, labelled=labelled)
