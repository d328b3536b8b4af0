"""Read the condition of an If or a Loop as comparisons of sizes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from viewer.ir import Value
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Formula, Size

_KEEPING = frozenset({"Identity", "Cast", "Squeeze", "Unsqueeze", "Reshape"})
_ORDERS = {"Less": (1, 0), "LessOrEqual": (1, 1), "Greater": (-1, 0), "GreaterOrEqual": (-1, 1)}
_MOST_NODES = 32


class Comparison(NamedTuple):
    margin: Size
    """The comparison is true if this is at least 1."""
    in_float32: bool


def comparisons(facts: Mapping[Value, Fact | None], condition: Value | None) -> list[Comparison] | None:
    """List comparisons that are all true exactly when the condition is, or return None if it is not such."""
    found: list[Comparison] = []
    pending = [condition]
    for value in pending:
        fact = facts.get(value) if value else None
        if value is None or fact is None or fact.dtype != "bool" or len(pending) > _MOST_NODES:
            return None
        if fact.elements == (True,):
            continue
        if (node := value.producer) is None or node.domain:
            return None
        if node.op_type in _KEEPING or node.op_type == "And":
            pending += node.inputs if node.op_type == "And" else node.inputs[:1]
            continue
        operands = [facts.get(each) if each else None for each in node.inputs]
        sizes = [size for each in operands if (size := only_size(each)) is not None]
        if len(sizes) != 2 or (node.op_type not in _ORDERS and node.op_type != "Equal"):
            return None
        in_float32 = any(each and each.dtype == "float32" for each in operands)
        orders = [(1, 1), (-1, 1)] if node.op_type == "Equal" else [_ORDERS[node.op_type]]
        found += [Comparison((sizes[1] - sizes[0]) * sign + slack, in_float32) for sign, slack in orders]
    return found


def only_size(fact: Fact | None) -> Size | None:
    """Return the element of a tensor that holds one whole number or formula."""
    if fact is None or fact.dtype not in ("int64", "int32", "float32", "float64"):
        return None
    only = fact.elements[0] if fact.elements and len(fact.elements) == 1 else None
    if isinstance(only, float) and only.is_integer():
        return int(only)
    return only if isinstance(only, int | Formula) else None
