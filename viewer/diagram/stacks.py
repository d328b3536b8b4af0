"""Collapses a KV cache, and other similar inputs or outputs, into one box each."""

from __future__ import annotations

import re
from collections.abc import Iterator

from viewer.diagram.fit import fit
from viewer.diagram.layout_node import LayoutNode, Wire, walk
from viewer.diagram.rows import RowPlan
from viewer.ir import Value
from viewer.ir.caches import KVCache, name_pattern, returned_through

_NUMBER = re.compile(r"\d+")
_FEWEST = 3
_CACHE_NOTE = "KV cache"
_LONGEST_NAME = 32


def stack_terminals(top: list[LayoutNode], cache: KVCache | None) -> list[LayoutNode]:
    """Return the top-level boxes, with each set of inputs or outputs replaced by its first box."""
    top = list(top)
    if cache is not None:
        _stack_cache(top, cache)
    absorbed = {box for boxes in list(_numbered(top)) for box in _stack(boxes, _numbered_name(boxes[0]))}
    return [box for box in top if box not in absorbed]


def _stack_cache(top: list[LayoutNode], cache: KVCache) -> None:
    pasts, presents = set(cache.inputs), returned_through(cache.outputs)
    past_name = name_pattern([value.name for value in cache.inputs], "past")
    present_name = name_pattern([value.name for value in cache.outputs], "present")
    # Each open branch of an If has outputs of its own.
    for boxes in [top, *(box.children for box in walk(top) if box.children)]:
        inputs = [box for box in boxes if box.kind == "input" and _value(box) in pasts]
        outputs = [box for box in boxes if box.kind == "output" and _value(box) in presents]
        absorbed: set[LayoutNode] = set()
        for side, name in ((inputs, past_name), (outputs, present_name)):
            if side:
                absorbed.update(_stack(side, name))
                side[0].note, side[0].rows = _CACHE_NOTE, ()
        if inputs and outputs:
            inputs[0].rows = [RowPlan("from", fit(present_name, _LONGEST_NAME), outputs[0].key)]
            outputs[0].rows = [RowPlan("next", fit(past_name, _LONGEST_NAME), inputs[0].key)]
        if len(outputs) > 1:
            absorbed.update(_absorb_constants(outputs[0], boxes))
        boxes[:] = [box for box in boxes if box not in absorbed]


def _absorb_constants(stack: LayoutNode, boxes: list[LayoutNode]) -> list[LayoutNode]:
    """Drop the empty constants that a merged decoder returns in place of its cross-attention cache."""
    unread = {edge.wire for edge in stack.reads if not edge.wire.value.uses}
    constants = [
        box
        for box in boxes
        if box.family == "constant" and not box.reads and box.writes and unread.issuperset(box.writes)
    ]
    stored = {wire for box in constants for wire in box.writes}
    stack.reads = [edge for edge in stack.reads if edge.wire not in stored]
    stack.members = tuple(dict.fromkeys((*stack.members, *(box.key for box in constants))))
    return constants


def _numbered(top: list[LayoutNode]) -> Iterator[list[LayoutNode]]:
    """Find inputs or outputs of one type whose names differ only by a number.

    They must connect only to the same closed groups.
    """
    alike: dict[object, list[LayoutNode]] = {}
    for box in top:
        if box.kind in ("input", "output") and box.note != _CACHE_NOTE:
            alike.setdefault((box.kind, _numbered_name(box), _value(box).declared), []).append(box)
    if all(len(boxes) < _FEWEST for boxes in alike.values()):
        return
    touching: dict[Wire, list[LayoutNode]] = {}
    for box in walk(top):
        if box.children is None:
            for wire in (*(edge.wire for edge in box.reads), *box.writes):
                touching.setdefault(wire, []).append(box)
    for boxes in alike.values():
        stacks: dict[tuple[LayoutNode, ...], list[LayoutNode]] = {}
        for box in boxes:
            others = tuple(other for other in touching[_wire(box)] if other is not box)
            if others and all(other.kind == "group" for other in others):
                stacks.setdefault(others, []).append(box)
        yield from (stack for stack in stacks.values() if len(stack) >= _FEWEST)


def _stack(boxes: list[LayoutNode], name: str) -> list[LayoutNode]:
    """Make the first box stand for all. Return the others."""
    first, *rest = boxes
    if rest:
        first.title, first.stacked = f"{fit(name, _LONGEST_NAME)} ×{len(boxes)}", True
        first.members = tuple(box.key for box in boxes)
        first.reads = [edge for box in boxes for edge in box.reads]
        first.writes = [wire for box in boxes for wire in box.writes]
    return rest


def _numbered_name(terminal: LayoutNode) -> str:
    return _NUMBER.sub("*", _value(terminal).name)


def _wire(terminal: LayoutNode) -> Wire:
    return terminal.writes[0] if terminal.kind == "input" else terminal.reads[0].wire


def _value(terminal: LayoutNode) -> Value:
    return _wire(terminal).value
