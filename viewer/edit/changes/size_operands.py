"""Rewrites a node's operands so that they follow the sizes of its other operands."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np
from onnx import NodeProto, helper

from viewer.edit.changes.pruning import Pruning, rename_sharded, require_unique_names
from viewer.edit.draft import Draft
from viewer.edit.protos import copied
from viewer.ir import Node


class DimOf(NamedTuple):
    """A multiple of a dim of one of the node's operands."""

    slot: int
    axis: int
    times: int = 1


class DimOfValue(NamedTuple):
    """A dim of a value that is computed before the node."""

    name: str
    axis: int


class Kept(NamedTuple):
    """An entry that is kept from the node's old shape operand."""

    at: int


Entry = int | DimOf | DimOfValue | Kept


class NewShape(NamedTuple):
    slot: int
    entries: tuple[Entry, ...]


class AsReshape(NamedTuple):
    """Turns a lookup that reads every element in order into a Reshape to this target."""

    entries: tuple[Entry, ...]


class Repeat(NamedTuple):
    """Changes the length of an axis along which an operand repeats."""

    slot: int
    axis: int
    rank: int
    is_narrowed: bool
    """Whether the axis must first be reduced to length 1."""
    length: DimOf | None
    """The new length, or None if the node broadcasts the operand."""


Rewrite = NewShape | AsReshape | Repeat


def rewrite_operands(draft: Draft, rewrites: Mapping[Node, list[Rewrite]]) -> None:
    """Apply the rewrites, and remove what only produced the old operands. The results stay the same."""
    require_unique_names(draft)
    pruning = Pruning(draft)
    writers = [_Writer(draft, pruning, node, changes) for node, changes in rewrites.items()]
    if draft.proto.ir_version < 4:  # IR 3 lists constants as inputs, which pruning does not remove.
        for value in {value for node in rewrites for value in node.inputs if value and value.initializer}:
            if not pruning.is_read(value):
                pruning.remove_initializer(value)
    pruning.finish()
    for writer in writers:
        for name, numbers in writer.constants.items():
            draft.add_tensor(writer.node.graph, name, np.array(numbers, np.int64))
    draft.refresh()


class _Writer:
    """Replaces one node by a copy with new operands, and by the nodes that produce those operands."""

    def __init__(self, draft: Draft, pruning: Pruning, node: Node, changes: list[Rewrite]) -> None:
        self.node, self._pruning, self._proto = node, pruning, copied(draft.node_proto(node))
        self._stem = next((value.name for value in node.outputs if value), node.op_type)
        self._nodes: list[NodeProto] = []
        self.constants: dict[str, Sequence[int]] = {}
        for change in changes:
            if isinstance(change, AsReshape):
                self._proto.op_type = "Reshape"
                self._proto.ClearField("attribute")
                change = NewShape(1, change.entries)
            if isinstance(change, Repeat):
                self._repeat(change)
            elif change.slot < len(node.inputs):
                self._set(change.slot, self._vector(change.entries, self._proto.input[change.slot]))
                if not any(isinstance(entry, Kept) for entry in change.entries):
                    pruning.rewire(node, change.slot, None)
            else:  # In early opsets, a Reshape's target and a Slice's ends are attributes.
                held = next(each for each in self._proto.attribute if each.name in ("shape", "ends"))
                held.ints[:] = cast("Sequence[int]", change.entries)
        pruning.replace(node, [*self._nodes, self._proto])

    def _repeat(self, change: Repeat) -> None:
        name = self._proto.input[change.slot]
        if change.is_narrowed:
            name = self._add("Gather", [name, self._constant([0])], axis=change.axis)
        if change.length:
            entries: list[Entry] = [change.length if at == change.axis else 1 for at in range(change.rank)]
            name = self._add("Expand", [name, self._vector(entries)])
        self._set(change.slot, name)

    def _set(self, slot: int, name: str) -> None:
        old, self._proto.input[slot] = self._proto.input[slot], name
        rename_sharded(self._proto, {old: name})

    def _vector(self, entries: Sequence[Entry], former: str = "") -> str:
        pieces = []
        for is_number, run in groupby(entries, lambda entry: isinstance(entry, int)):
            if is_number:
                pieces.append(self._constant(cast("list[int]", list(run))))
            else:
                pieces += [
                    self._entry(entry, former) for entry in cast("Iterable[DimOf | DimOfValue | Kept]", run)
                ]
        return pieces[0] if len(pieces) == 1 else self._add("Concat", pieces, axis=0)

    def _entry(self, entry: DimOf | DimOfValue | Kept, former: str) -> str:
        if isinstance(entry, Kept):
            return self._add("Gather", [former, self._constant([entry.at])])
        if isinstance(entry, DimOfValue):
            return self._add("Gather", [self._add("Shape", [entry.name]), self._constant([entry.axis])])
        shape = self._add("Shape", [self._proto.input[entry.slot]])
        dim = self._add("Gather", [shape, self._constant([entry.axis])])
        return dim if entry.times == 1 else self._add("Mul", [dim, self._constant([entry.times])])

    def _constant(self, numbers: Sequence[int]) -> str:
        name = self._pruning.fresh_name(f"{self._stem}_dims")
        self.constants[name] = numbers
        return name

    def _add(self, op_type: str, inputs: list[str], **attributes: Any) -> str:
        name = self._pruning.fresh_name(f"{self._stem}_{op_type}")
        self._nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        return name
