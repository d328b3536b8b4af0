"""Lays out the contents of each open box as a separate cluster, with ports where edges cross its border.

In its parent's layout, a cluster is a single item of known size.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from viewer.diagram import layout
from viewer.diagram.flow import MOST_STUBS, FlowDirection, header_size, round_up
from viewer.diagram.layout import Layout, LayoutEdge, LayoutGraph, LayoutItem
from viewer.diagram.layout_node import InputEdge, LayoutNode, Wire

FRAME_PADDING = 14
_PORT = LayoutItem(2, 0, 8, (0,), (0,))
_MOST_SPACED_OUTLETS, _MOST_SPACED_INLETS = 6, 12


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

    entries: Sequence[Wire]
    members: list[Member]
    exits: Sequence[Wire]
    links: Sequence[LayoutEdge]
    input_edges: list[InputEdge]
    """The input edge that each link represents."""
    items: tuple[LayoutItem, ...]
    layout: Layout


def build_cluster(
    siblings: Sequence[LayoutNode],
    flow: FlowDirection,
    entries: Sequence[Wire] = (),
    exits: Sequence[Wire] = (),
    leaving_by_stub: Collection[Wire] = (),
) -> Cluster:
    """Lay out sibling boxes. A wire that no entry port or member produces arrives by a stub."""
    members = [Member(layout_node) for layout_node in siblings]
    first = len(entries)
    links, input_edges = _connect(members, entries, exits)
    plan = layout.plan(LayoutGraph(first + len(members) + len(exits), tuple(links), first, len(exits)))
    stubbed = set(leaving_by_stub)
    for link, input_edge, kept in zip(links, input_edges, plan.kept, strict=True):
        if link.target - first < len(members):
            target = members[link.target - first]
            (target.arriving if kept else target.stubs_in).append(input_edge)
        if not kept:
            stubbed.add(input_edge.wire)
        elif link.source >= first:
            members[link.source - first].leaving[input_edge.wire] = link.outlet

    items = []
    for member in members:
        if stubbed:
            member.stubs_out = [wire for wire in member.layout_node.writes if wire in stubbed]
        inside = member.layout_node.children
        item = _box(member, flow) if inside is None else _frame(member, inside, flow)
        stubs = min(max(len(member.stubs_in), len(member.stubs_out)), MOST_STUBS)
        if stubs:
            length = max(item.height, stubs * flow.stub_pitch + 4)
            item = item._replace(height=length, reserve=round_up(item.width + 2 * flow.stub_room))
        items.append(item)
    for index, (link, input_edge) in enumerate(zip(links, input_edges, strict=True)):
        inner = members[link.target - first].inner if link.target - first < len(members) else None
        if inner is not None and plan.kept[index]:
            links[index] = link._replace(inlet=inner.entries.index(input_edge.wire))
    all_items = (*[_PORT] * first, *items, *[_PORT] * len(exits))
    placed = layout.place(plan, all_items, tuple(links), flow.spacing)
    return Cluster(entries, members, exits, links, input_edges, all_items, placed)


def _connect(
    members: list[Member], entries: Sequence[Wire], exits: Sequence[Wire]
) -> tuple[list[LayoutEdge], list[InputEdge]]:
    # A wire can have several producers: both branches of an If, or a name that a broken file defines twice.
    producers: dict[Wire, list[tuple[int, int]]] = {wire: [(index, 0)] for index, wire in enumerate(entries)}
    for index, member in enumerate(members, len(entries)):
        for outlet, wire in enumerate(member.layout_node.writes):
            producers.setdefault(wire, []).append((index, outlet))
    links, input_edges = [], []
    for index, member in enumerate(members, len(entries)):
        for input_edge in member.layout_node.reads:
            if input_edge.wire not in producers:
                member.stubs_in.append(input_edge)
            for source, outlet in producers.get(input_edge.wire, ()):
                links.append(LayoutEdge(source, outlet, index))
                input_edges.append(input_edge)
    for index, wire in enumerate(exits, len(entries) + len(members)):
        for source, outlet in producers.get(wire, ()):
            links.append(LayoutEdge(source, outlet, index))
            input_edges.append(InputEdge(wire))
    return links, input_edges


def _box(member: Member, flow: FlowDirection) -> LayoutItem:
    across, along = flow.orient(*header_size(member.layout_node))
    arriving, leaving = member.arriving, member.leaving
    pitch = flow.inlet_pitches[0]
    if len(arriving) > 1:
        longest = max([len(input_edge.operand) for input_edge in arriving])
        pitch = flow.inlet_pitches[(longest > 0) + (longest > 2)]
        # With two incoming edges, leave room for either of them to arrive at the centre.
        gaps = max(len(arriving) - 1, 1 if flow.horizontal else 2)
        across = max(across, round_up(min(gaps, _MOST_SPACED_INLETS) * pitch + 24))
    outlets = [0] * len(member.layout_node.writes)
    if len(leaving) > 1:
        across = max(across, min(len(leaving), _MOST_SPACED_OUTLETS) * flow.outlet_pitch)
        for place, outlet in enumerate(sorted(leaving.values())):
            outlets[outlet] = across * (2 * place + 1) // (2 * len(leaving)) - across // 2
    reserve = max(across, flow.label_room) if leaving else across
    if not flow.horizontal and any(wire.quantiser for wire in leaving):
        # The shape has only one of the label's two lines.
        reserve = max(reserve, round_up(flow.label_room * 3 // 2))
    return LayoutItem(across, along, reserve, tuple(outlets), None, pitch, labelled=bool(leaving))


def _frame(member: Member, inside: list[LayoutNode], flow: FlowDirection) -> LayoutItem:
    layout_node = member.layout_node
    entries = list(dict.fromkeys(input_edge.wire for input_edge in member.arriving))
    inner = member.inner = build_cluster(inside, flow, entries, list(member.leaving), member.stubs_out)
    # Stubs attach to the real consumers and producers inside. Only the others stay on the frame.
    read = {input_edge.wire for other in inner.members for input_edge in other.layout_node.reads}
    made = {wire for other in inner.members for wire in other.layout_node.writes}
    member.stubs_in = [input_edge for input_edge in member.stubs_in if input_edge.wire not in read]
    member.stubs_out = [wire for wire in member.stubs_out if wire not in made]

    header_width, header_height = header_size(layout_node)
    least_across, least_along = flow.orient(header_width, 0)
    header_across, header_along = flow.orient(0, header_height)
    across = round_up(max(least_across, header_across + inner.layout.width + 2 * FRAME_PADDING))
    left = (across + header_across - inner.layout.width) // 2
    top = header_along + FRAME_PADDING * (not entries)
    along = max(least_along, top + inner.layout.height + FRAME_PADDING * (not inner.exits))
    member.inner_corner = left, top
    offsets = [left + x - across // 2 for x in inner.layout.centres]
    outlets = [0] * len(layout_node.writes)
    for outlet, offset in zip(member.leaving.values(), offsets[len(entries) + len(inside) :], strict=True):
        outlets[outlet] = offset
    labelled = bool(member.leaving) and layout_node.kind == "node"
    inlets = tuple(offsets[: len(entries)])
    return LayoutItem(across, along, across, tuple(outlets), inlets, labelled=labelled)
