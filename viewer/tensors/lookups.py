"""Follows an input's elements to the nodes that use them, and to the stored tables that they index."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.ir import Node, Tensor, Value
from viewer.tensors.keys import held_by

_KEEPS_ELEMENTS = frozenset(("Cast", "Reshape", "Squeeze", "Unsqueeze", "Identity", "Flatten", "Transpose"))
_TABLE_SLOTS = {
    "Gather": {1: 0},
    "GatherBlockQuantized": {1: 0},
    "EmbedLayerNormalization": {0: 2, 1: 4, 8: 3},
}
"""For each slot of indices, the slot of its table."""


def table_rows(value: Value) -> int:
    """Returns the length of the shortest stored table that the value indexes, or 0 if there is none."""
    found = []
    for node, slot in element_consumers(value):
        place = _TABLE_SLOTS.get(node.op_type, {}).get(slot)
        if place is not None and (stored := node.input(place)):
            table = held_by(stored)
            if isinstance(table, Tensor) and table.shape and not node.setting("axis"):
                found.append(table.shape[0])
    return min(found, default=0)


def element_consumers(value: Value) -> Iterator[tuple[Node, int]]:
    """Yields the nodes that compute with the value's elements, each with its input slot."""
    pending = [value]
    for each in pending:
        for node, slot in each.uses:
            if node.op_type in _KEEPS_ELEMENTS and slot == 0:
                pending += [output for output in node.outputs if output and output not in pending]
            else:
                yield node, slot
