"""Lays out each open unit alone, with ports on its border; in its parent it is one sized item."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from viewer.diagram import layout
from viewer.diagram.bundles import Branch
from viewer.diagram.flow import FlowDirection
from viewer.diagram.layout import Layout, LayoutEdge, LayoutGraph, LayoutItem
from viewer.diagram.measure import MOST_STUBS, header_size, round_up
from viewer.diagram.unit import Intake, LayoutNode
from viewer.diagram.wires import Wire

FRAME_PADDING = 14
_PORT = LayoutItem(2, 0, 8, (0,), (0,))
_MOST_SPACED_OUTLETS, _MOST_SPACED_INLETS = 6, 12


@dataclass(eq=False, slots=True)
class Member:
    """A unit in a piece."""

    unit: LayoutNode
    stubs_in: list[Intake] = field(default_factory=list)
    stubs_out: list[Wire] = field(default_factory=list)
    arriving: list[Intake] = field(default_factory=list)
    leaving: dict[Wire, int] = field(default_factory=dict)
    """The wires on which drawn links leave, with their outlets."""
    inner: Piece | None = None
    inner_corner: tuple[int, int] = (0, 0)
    """From its own corner, across and along the flow."""


@dataclass(eq=False, slots=True)
class Piece:
    """Its items are the entries, then the members, then the exits."""

    entries: Sequence[Wire]
    members: list[Member]
    exits: Sequence[Wire]
    links: Sequence[LayoutEdge]
    intakes: list[Intake]
    """For each link."""
    items: tuple[LayoutItem, ...]
    layout: Layout


def build_piece(
    tree: Sequence[Branch],
    flow: FlowDirection,
    entries: Sequence[Wire] = (),
    exits: Sequence[Wire] = (),
    far_readers: Collection[Wire] = (),
) -> Piece:
    """What no entry or member makes arrives by a stub, and the wires in far_readers leave by one."""
    members = [Member(branch.unit) for branch in tree]
    first = len(entries)
    links, intakes = _connect(members, entries, exits)
    plan = layout.plan(LayoutGraph(first + len(members) + len(exits), tuple(links), first, len(exits)))
    stubbed = set(far_readers)
    for link, intake, kept in zip(links, intakes, plan.kept, strict=True):
        if link.target - first < len(members):
            target = members[link.target - first]
            (target.arriving if kept else target.stubs_in).append(intake)
        if not kept:
            stubbed.add(intake.wire)
        elif link.source >= first:
            members[link.source - first].leaving[intake.wire] = link.outlet

    items = []
    for member, branch in zip(members, tree, strict=True):
        if stubbed:
            member.stubs_out = [wire for wire in member.unit.makes if wire in stubbed]
        item = _box(member, flow) if branch.inside is None else _frame(member, branch.inside, flow)
        stubs = min(max(len(member.stubs_in), len(member.stubs_out)), MOST_STUBS)
        if stubs:
            length = max(item.height, stubs * flow.stub_pitch + 4)
            item = item._replace(height=length, reserve=round_up(item.width + 2 * flow.stub_room))
        items.append(item)
    for index, (link, intake) in enumerate(zip(links, intakes, strict=True)):
        inner = members[link.target - first].inner if link.target - first < len(members) else None
        if inner is not None and plan.kept[index]:
            links[index] = link._replace(inlet=inner.entries.index(intake.wire))
    all_items = (*[_PORT] * first, *items, *[_PORT] * len(exits))
    inlets = tuple(link.inlet for link in links)
    return Piece(
        entries,
        members,
        exits,
        links,
        intakes,
        all_items,
        layout.place(plan, all_items, inlets, flow.spacing),
    )


def _connect(
    members: list[Member], entries: Sequence[Wire], exits: Sequence[Wire]
) -> tuple[list[LayoutEdge], list[Intake]]:
    # A list, because both branches of an If make its outputs, and a broken file may make a name twice.
    makers: dict[Wire, list[tuple[int, int]]] = {wire: [(index, 0)] for index, wire in enumerate(entries)}
    for index, member in enumerate(members, len(entries)):
        for outlet, wire in enumerate(member.unit.makes):
            makers.setdefault(wire, []).append((index, outlet))
    links, intakes = [], []
    for index, member in enumerate(members, len(entries)):
        for intake in member.unit.reads:
            if intake.wire not in makers:
                member.stubs_in.append(intake)
            for source, outlet in makers.get(intake.wire, ()):
                links.append(LayoutEdge(source, outlet, index))
                intakes.append(intake)
    for index, wire in enumerate(exits, len(entries) + len(members)):
        for source, outlet in makers.get(wire, ()):
            links.append(LayoutEdge(source, outlet, index))
            intakes.append(Intake(wire))
    return links, intakes


def _box(member: Member, flow: FlowDirection) -> LayoutItem:
    across, along = flow.turn(*header_size(member.unit, is_open=False))
    arriving, leaving = member.arriving, member.leaving
    pitch = flow.inlet_pitches[0]
    if len(arriving) > 1:
        longest = max([len(intake.operand) for intake in arriving])
        pitch = flow.inlet_pitches[(longest > 0) + (longest > 2)]
        # With two, there is room for either to come straight down the middle.
        gaps = max(len(arriving) - 1, 1 if flow.horizontal else 2)
        across = max(across, round_up(min(gaps, _MOST_SPACED_INLETS) * pitch + 24))
    outlets = [0] * len(member.unit.makes)
    if len(leaving) > 1:
        across = max(across, min(len(leaving), _MOST_SPACED_OUTLETS) * flow.outlet_pitch)
        for place, outlet in enumerate(sorted(leaving.values())):
            outlets[outlet] = across * (2 * place + 1) // (2 * len(leaving)) - across // 2
    reserve = max(across, flow.label_room) if leaving else across
    return LayoutItem(across, along, reserve, tuple(outlets), None, pitch, labelled=bool(leaving))


def _frame(member: Member, inside: list[Branch], flow: FlowDirection) -> LayoutItem:
    unit = member.unit
    entries = list(dict.fromkeys(intake.wire for intake in member.arriving))
    inner = member.inner = build_piece(inside, flow, entries, list(member.leaving), member.stubs_out)
    # The real readers and makers inside carry the stubs. What nothing inside reads stays on the frame.
    read = {intake.wire for other in inner.members for intake in other.unit.reads}
    made = {wire for other in inner.members for wire in other.unit.makes}
    member.stubs_in = [intake for intake in member.stubs_in if intake.wire not in read]
    member.stubs_out = [wire for wire in member.stubs_out if wire not in made]

    header_width, header_height = header_size(unit, is_open=True)
    least_across, least_along = flow.turn(header_width, 0)
    header_across, header_along = flow.turn(0, header_height)
    across = round_up(max(least_across, header_across + inner.layout.width + 2 * FRAME_PADDING))
    left, top = (
        (across + header_across - inner.layout.width) // 2,
        header_along + FRAME_PADDING * (not entries),
    )
    along = max(least_along, top + inner.layout.height + FRAME_PADDING * (not inner.exits))
    member.inner_corner = left, top
    offsets = [left + x - across // 2 for x in inner.layout.centres]
    outlets = [0] * len(unit.makes)
    for outlet, offset in zip(member.leaving.values(), offsets[len(entries) + len(inside) :], strict=True):
        outlets[outlet] = offset
    labelled = bool(member.leaving) and unit.kind == "node"
    return LayoutItem(
        across, along, across, tuple(outlets), tuple(offsets[: len(entries)]), labelled=labelled
    )
