"""Decide whether a size that a rule left open is new, and which open sizes are equal.

A size is new if it depends on the contents of a tensor. If it follows from other sizes in a way that the
algebra cannot express, it stays unknown.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Protocol

from viewer.ir import Node, Value
from viewer.shapes.facts import Fact

ONE_NEW_SIZE = frozenset({"TopK", "Unique"})
"""The operators whose outputs all share their one open size."""
_MEASURING = frozenset({"Shape", "Size"})
_RANDOM = frozenset({"RandomNormalLike", "RandomUniformLike", "Bernoulli", "Multinomial", "Dropout"})
_IGNORING_CONTENTS = frozenset({"Slice", "Pad", "Expand", "Tile", "TopK", "Reshape", "Resize", "Split"})
"""The size of their result depends on the shape of the first operand, but not on its contents."""
_KEEPING = frozenset({"Identity", "Cast", "Reshape", "Expand"})
"""They change nothing if their result has the type of their operand."""
_PLUMBING = _KEEPING | {"Squeeze", "Unsqueeze", "Concat", "Gather", "Neg", "Not"}
_DEEPEST, _MOST_OPERANDS = 4, 8


class KnownValues(Protocol):
    """The part of `walk.Scope` that is needed here."""

    facts: dict[Value, Fact | None]

    @property
    def caller(self) -> tuple[KnownValues, Node] | None: ...

    def signature(self, node: Node) -> Hashable: ...


def depends_on_data(scope: KnownValues, operands: Iterable[Value | None]) -> bool:
    """Tell whether the unknown contents of these operands come from data, and not only from shapes."""
    pending, seen = list(operands), set()
    for value in pending:
        if value is None or value in seen or (fact := scope.facts.get(value)) is None or _is_known(fact):
            continue
        seen.add(value)
        node = value.producer
        if node is None:
            if scope.caller is None or value.graph.kind != "function" or not value.is_input:
                return True
            outer, call = scope.caller
            if depends_on_data(outer, [call.input(value.graph.inputs.index(value))]):
                return True
        elif node.subgraphs or node.op_type in _RANDOM or not node.inputs:
            return True
        elif fact.kind == "sequence":
            # Only the number and the sizes of the items matter here.
            is_split = node.op_type == "SplitToSequence"
            pending += node.inputs[1:] if is_split else [v for v in node.inputs if _is_sequence(scope, v)]
        elif node.domain or node.op_type not in _MEASURING:
            pending += node.inputs
    return False


def size_key(scope: KnownValues, node: Node) -> Hashable:
    """Return a key that two nodes share only if their results have the same sizes."""
    if node.domain or node.op_type in _RANDOM:
        return node
    operands = [_contents_key(scope, value, _DEEPEST) for value in node.inputs]
    data = scope.facts.get(node.inputs[0]) if node.op_type in _IGNORING_CONTENTS and node.inputs[0] else None
    if data is not None and data.shape is not None:
        operands[0] = data.shape
    return node.op_type, scope.signature(node), len(node.outputs), *operands


def _contents_key(scope: KnownValues, value: Value | None, depth: int) -> Hashable:
    """Return a key that two values share only if they are equal. Exporters repeat the nodes for each use."""
    if value is None or (fact := scope.facts.get(value)) is None:
        return value
    if _is_known(fact):
        return fact
    node = value.producer
    if not (depth and node) or node.domain or not 0 < len(node.inputs) <= _MOST_OPERANDS:
        return value
    if (
        node.op_type in _KEEPING
        and fact.shape is not None
        and scope.facts.get(node.inputs[0] or value) == fact
    ):
        return _contents_key(scope, node.inputs[0], depth - 1)
    if node.op_type not in _PLUMBING:
        return value
    return node.op_type, scope.signature(node), *(_contents_key(scope, v, depth - 1) for v in node.inputs)


def _is_known(fact: Fact) -> bool:
    return fact.elements is not None and None not in fact.elements


def _is_sequence(scope: KnownValues, value: Value | None) -> bool:
    fact = scope.facts.get(value) if value else None
    return fact is not None and fact.kind == "sequence"
