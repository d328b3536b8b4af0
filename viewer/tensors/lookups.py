"""Follows an input's elements to the nodes that use them, and to the stored tables that they index."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.ir import Node, Tensor, Value
from viewer.tensors.keys import held_by

_KEEPS_ELEMENTS = frozenset(("Cast", "Reshape", "Squeeze", "Unsqueeze", "Identity", "Flatten", "Transpose"))


def table_rows(value: Value) -> int:
    """Returns the length of the shortest stored table that the value indexes, or 0 if there is none."""
    found = []
    for node, slot in element_consumers(value):
        if node.op_type in ("Gather", "GatherBlockQuantized") and slot == 1 and node.inputs[0]:
            table = held_by(node.inputs[0])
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
