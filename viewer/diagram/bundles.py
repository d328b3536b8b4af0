"""Collapses similar inputs or outputs into one stack, so that 64 cache tensors do not hide a decoder."""

from __future__ import annotations

import re
from collections.abc import Iterator

from viewer.diagram.fit import fit
from viewer.diagram.layout_node import LONGEST_TITLE, LayoutNode, Wire

_NUMBER = re.compile(r"\d+")
_FEWEST = 3


def bundle_terminals(top: list[LayoutNode]) -> list[LayoutNode]:
    """Merge inputs or outputs of one type whose names differ only by a number.

    They must connect only to the same closed groups.
    """
    alike: dict[object, list[LayoutNode]] = {}
    terminals = [layout_node for layout_node in top if layout_node.kind in ("input", "output")]
    for terminal in terminals:
        value = _wire(terminal).value
        alike.setdefault((terminal.kind, _NUMBER.sub("*", value.name), value.declared), []).append(terminal)
    if all(len(layout_nodes) < _FEWEST for layout_nodes in alike.values()):
        return top
    touching: dict[Wire, list[LayoutNode]] = {}
    for layout_node in _walk(top):
        if layout_node.children is None:
            for wire in (*(input_edge.wire for input_edge in layout_node.reads), *layout_node.writes):
                touching.setdefault(wire, []).append(layout_node)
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
    dropped = {terminal for terminal in terminals if _wire(terminal) in absorbed}
    top = [layout_node for layout_node in top if layout_node not in dropped]
    for layout_node in _walk(top):
        layout_node.reads = [edge for edge in layout_node.reads if edge.wire not in absorbed]
        layout_node.writes = [wire for wire in layout_node.writes if wire not in absorbed]
    return top


def _wire(terminal: LayoutNode) -> Wire:
    return terminal.writes[0] if terminal.kind == "input" else terminal.reads[0].wire


def _walk(layout_nodes: list[LayoutNode]) -> Iterator[LayoutNode]:
    for layout_node in layout_nodes:
        yield layout_node
        yield from _walk(layout_node.children or [])
