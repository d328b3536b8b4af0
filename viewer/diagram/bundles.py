"""Collapses similar inputs or outputs into one stack, so that 64 cache tensors do not hide a decoder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from viewer.diagram.fit import fit
from viewer.diagram.layout_node import LONGEST_TITLE, LayoutNode, Wire

_NUMBER = re.compile(r"\d+")
_FEWEST = 3


@dataclass(slots=True)
class Subtree:
    """A layout node, with its children if it is open."""

    layout_node: LayoutNode
    inside: list[Subtree] | None


def bundle_terminals(tree: list[Subtree]) -> list[Subtree]:
    """Merge inputs or outputs of one type whose names differ only by a number.

    They must connect only to the same closed groups.
    """
    alike: dict[object, list[LayoutNode]] = {}
    for branch in tree:
        if branch.layout_node.kind in ("input", "output"):
            value = _wire(branch.layout_node).value
            alike.setdefault(
                (branch.layout_node.kind, _NUMBER.sub("*", value.name), value.declared), []
            ).append(branch.layout_node)
    if all(len(layout_nodes) < _FEWEST for layout_nodes in alike.values()):
        return tree
    touching: dict[Wire, list[LayoutNode]] = {}
    for branch in _walk(tree):
        if branch.inside is None:
            for wire in (
                *(input_edge.wire for input_edge in branch.layout_node.reads),
                *branch.layout_node.writes,
            ):
                touching.setdefault(wire, []).append(branch.layout_node)

    absorbed: set[Wire] = set()
    for layout_nodes in alike.values():
        stacks: dict[tuple[LayoutNode, ...], list[LayoutNode]] = {}
        for layout_node in layout_nodes:
            others = tuple(other for other in touching[_wire(layout_node)] if other is not layout_node)
            if others and all(other.kind == "group" for other in others):
                stacks.setdefault(others, []).append(layout_node)
        for first, *rest in stacks.values():
            if len(rest) + 1 >= _FEWEST:
                name = _NUMBER.sub("*", _wire(first).value.name)
                first.title, first.stacked = f"{fit(name, LONGEST_TITLE)} ×{len(rest) + 1}", True
                first.members = tuple(layout_node.key for layout_node in (first, *rest))
                absorbed.update(map(_wire, rest))
    tree = [
        b
        for b in tree
        if b.layout_node.kind not in ("input", "output") or _wire(b.layout_node) not in absorbed
    ]
    for branch in _walk(tree):
        branch.layout_node.reads = [
            input_edge for input_edge in branch.layout_node.reads if input_edge.wire not in absorbed
        ]
        branch.layout_node.writes = [wire for wire in branch.layout_node.writes if wire not in absorbed]
    return tree


def _wire(terminal: LayoutNode) -> Wire:
    return terminal.writes[0] if terminal.kind == "input" else terminal.reads[0].wire


def _walk(tree: list[Subtree]) -> Iterator[Subtree]:
    for branch in tree:
        yield branch
        yield from _walk(branch.inside or [])
