"""Piles of inputs and outputs: a decoder's 64 cache tensors would otherwise bury its architecture."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from viewer.diagram.fit import fit
from viewer.diagram.unit import LONGEST_TITLE, LayoutNode
from viewer.diagram.wires import Wire

_NUMBER = re.compile(r"\d+")
_FEWEST = 3


@dataclass(slots=True)
class Branch:
    """A unit, with its inside when it is open."""

    unit: LayoutNode
    inside: list[Branch] | None


def bundle_terminals(tree: list[Branch]) -> list[Branch]:
    """Those of one type that differ only by a number, and touch only the same closed groups, become one."""
    alike: dict[object, list[LayoutNode]] = {}
    for branch in tree:
        if branch.unit.kind in ("input", "output"):
            value = _wire(branch.unit).value
            alike.setdefault((branch.unit.kind, _NUMBER.sub("*", value.name), value.declared), []).append(
                branch.unit
            )
    if all(len(units) < _FEWEST for units in alike.values()):
        return tree
    touching: dict[Wire, list[LayoutNode]] = {}
    for branch in _walk(tree):
        if branch.inside is None:
            for wire in (*(intake.wire for intake in branch.unit.reads), *branch.unit.makes):
                touching.setdefault(wire, []).append(branch.unit)

    absorbed: set[Wire] = set()
    for units in alike.values():
        piles: dict[tuple[LayoutNode, ...], list[LayoutNode]] = {}
        for unit in units:
            others = tuple(other for other in touching[_wire(unit)] if other is not unit)
            if others and all(other.kind == "group" for other in others):
                piles.setdefault(others, []).append(unit)
        for first, *rest in piles.values():
            if len(rest) + 1 >= _FEWEST:
                name = _NUMBER.sub("*", _wire(first).value.name)
                first.title, first.stacked = f"{fit(name, LONGEST_TITLE)} ×{len(rest) + 1}", True
                first.members = tuple(unit.key for unit in (first, *rest))
                absorbed.update(map(_wire, rest))
    tree = [b for b in tree if b.unit.kind not in ("input", "output") or _wire(b.unit) not in absorbed]
    for branch in _walk(tree):
        branch.unit.reads = [intake for intake in branch.unit.reads if intake.wire not in absorbed]
        branch.unit.makes = [wire for wire in branch.unit.makes if wire not in absorbed]
    return tree


def _wire(terminal: LayoutNode) -> Wire:
    return terminal.makes[0] if terminal.kind == "input" else terminal.reads[0].wire


def _walk(tree: list[Branch]) -> Iterator[Branch]:
    for branch in tree:
        yield branch
        yield from _walk(branch.inside or [])
