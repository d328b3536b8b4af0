"""Lays out each open unit alone, with ports on its border; in its parent it is one sized item."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from viewer.diagram import layout
from viewer.diagram.layout import Item, Layout, Link, Spacing, Wiring
from viewer.diagram.measure import LABEL_ROOM, STUB_ROOM, header_size, round_up, stubs_height
from viewer.diagram.unit import Intake, Unit, Wire

FRAME_PADDING = 14
_SPACING = Spacing(label_zone=25, curve_zone=18)
_PORT = Item(2, 0, 8, (0,), (0,))
_OUTLET_PITCH, _MOST_SPACED_OUTLETS = 96, 6
_INLET_PITCH, _LETTER_PITCH, _WORD_PITCH, _MOST_SPACED_INLETS = 16, 26, 44, 12


@dataclass(eq=False, slots=True)
class Member:
    """A unit in a piece."""

    unit: Unit
    stubs_in: list[Intake] = field(default_factory=list)
    stubs_out: list[Wire] = field(default_factory=list)
    arriving: list[Intake] = field(default_factory=list)
    leaving: dict[Wire, int] = field(default_factory=dict)
    """The wires on which drawn links leave, with their outlets."""
    inner: Piece | None = None
    header_height: int = 0
    inner_left: int = 0


@dataclass(eq=False, slots=True)
class Piece:
    """Its items are the entries, then the members, then the exits."""

    entries: Sequence[Wire]
    members: list[Member]
    exits: Sequence[Wire]
    links: Sequence[Link]
    intakes: list[Intake]
    """For each link."""
    items: tuple[Item, ...]
    layout: Layout


def build_piece(
    units: Sequence[Unit],
    is_open: Callable[[Unit], bool],
    entries: Sequence[Wire] = (),
    exits: Sequence[Wire] = (),
    far_readers: Collection[Wire] = (),
) -> Piece:
    """What no entry or member makes arrives by a stub, and the wires in far_readers leave by one."""
    members = [Member(unit) for unit in units]
    first = len(entries)
    links, intakes = _connect(members, entries, exits)
    plan = layout.plan(Wiring(first + len(members) + len(exits), tuple(links), first, len(exits)))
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
    for member in members:
        unit = member.unit
        if stubbed:
            member.stubs_out = [wire for wire in unit.makes if wire in stubbed]
        items.append(_frame(member, is_open) if unit.inside and is_open(unit) else _box(member))
    for index, (link, intake) in enumerate(zip(links, intakes, strict=True)):
        inner = members[link.target - first].inner if link.target - first < len(members) else None
        if inner is not None and plan.kept[index]:
            links[index] = link._replace(inlet=inner.entries.index(intake.wire))
    all_items = (*[_PORT] * first, *items, *[_PORT] * len(exits))
    inlets = tuple(link.inlet for link in links)
    return Piece(
        entries, members, exits, links, intakes, all_items, layout.place(plan, all_items, inlets, _SPACING)
    )


def _connect(
    members: list[Member], entries: Sequence[Wire], exits: Sequence[Wire]
) -> tuple[list[Link], list[Intake]]:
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
                links.append(Link(source, outlet, index))
                intakes.append(intake)
    for index, wire in enumerate(exits, len(entries) + len(members)):
        for source, outlet in makers.get(wire, ()):
            links.append(Link(source, outlet, index))
            intakes.append(Intake(wire))
    return links, intakes


def _box(member: Member) -> Item:
    width, height = header_size(member.unit, is_open=False)
    arriving, leaving = member.arriving, member.leaving
    pitch = _INLET_PITCH
    if len(arriving) > 1:
        longest = max([len(intake.operand) for intake in arriving])
        pitch = _WORD_PITCH if longest > 2 else _LETTER_PITCH if longest else _INLET_PITCH
        # With two, there is room for either to come straight down the middle.
        width = max(width, round_up(min(max(len(arriving) - 1, 2), _MOST_SPACED_INLETS) * pitch + 24))
    outlets = [0] * len(member.unit.makes)
    if len(leaving) > 1:
        width = max(width, min(len(leaving), _MOST_SPACED_OUTLETS) * _OUTLET_PITCH)
        for place, outlet in enumerate(sorted(leaving.values())):
            outlets[outlet] = width * (2 * place + 1) // (2 * len(leaving)) - width // 2
    reserve = max(width, round_up(LABEL_ROOM)) if leaving else width
    if member.stubs_in or member.stubs_out:
        reserve = round_up(width + 2 * STUB_ROOM)
        height = max(height, stubs_height(max(len(member.stubs_in), len(member.stubs_out))))
    return Item(width, height, reserve, tuple(outlets), None, pitch, labelled=bool(leaving))


def _frame(member: Member, is_open: Callable[[Unit], bool]) -> Item:
    unit = member.unit
    assert unit.inside is not None
    entries = list(dict.fromkeys(intake.wire for intake in member.arriving))
    inner = member.inner = build_piece(
        unit.inside(), is_open, entries, list(member.leaving), member.stubs_out
    )
    # The real readers and makers inside carry the stubs. What nothing inside reads stays on the frame.
    read = {intake.wire for other in inner.members for intake in other.unit.reads}
    made = {wire for other in inner.members for wire in other.unit.makes}
    member.stubs_in = [intake for intake in member.stubs_in if intake.wire not in read]
    member.stubs_out = [wire for wire in member.stubs_out if wire not in made]

    width, header_height = header_size(unit, is_open=True)
    width = round_up(max(width, inner.layout.width + 2 * FRAME_PADDING))
    member.inner_left = (width - inner.layout.width) // 2
    member.header_height = header_height + (0 if entries else FRAME_PADDING)
    height = member.header_height + inner.layout.height + (0 if inner.exits else FRAME_PADDING)
    offsets = [member.inner_left + x - width // 2 for x in inner.layout.centres]
    outlets = [0] * len(unit.makes)
    for outlet, offset in zip(
        member.leaving.values(), offsets[len(entries) + len(inner.members) :], strict=True
    ):
        outlets[outlet] = offset
    reserve = width
    if member.stubs_in or member.stubs_out:
        reserve = round_up(width + 2 * STUB_ROOM)
        height = max(height, stubs_height(max(len(member.stubs_in), len(member.stubs_out))))
    labelled = bool(member.leaving) and unit.kind == "node"
    return Item(width, height, reserve, tuple(outlets), tuple(offsets[: len(entries)]), labelled=labelled)
