"""The conditions on input sizes under which an inferred shape is right."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from viewer.ir import Graph, Node, Value

_MOST_CONDITIONS = 24


class Condition(NamedTuple):
    subject: str
    """A formula, or the text of the whole condition if `relation` is empty."""
    relation: Literal[">=", "<=", ""] = ""
    bound: int = 0

    @property
    def text(self) -> str:
        return f"{self.subject} {self.relation} {self.bound}" if self.relation else self.subject


Conditions = tuple[Condition, ...]

UNKNOWNS_NOT_ZERO = Condition("no unknown size is 0")
_TOO_MANY = Condition("no tensor is empty, every pooling window fits and no size is over 16777216")
"""This condition implies all others. It replaces them when a long chain of nodes collects too many."""


def combined(parts: Iterable[Conditions]) -> Conditions:
    """Merge sets of conditions, keeping only the strictest bound on each formula."""
    distinct = set(filter(None, parts))
    strictest: dict[tuple[str, str], Condition] = {}
    for each in (condition for part in distinct for condition in part):
        pick = max if each.relation == ">=" else min
        strictest[each[:2]] = pick(each, strictest.get(each[:2], each))
    if len(strictest) > _MOST_CONDITIONS or _TOO_MANY[:2] in strictest:
        return (_TOO_MANY,)
    return tuple(sorted(strictest.values()))


def by_value(top: Graph, own: Mapping[int, Conditions]) -> dict[Value, Conditions]:
    """Give each value the conditions of all nodes upstream. `own` has each node's conditions, by index."""
    found: dict[Value, Conditions] = {}
    of_node: dict[Node | None, Conditions] = {}
    for graph in top.with_nested() if own else ():
        if outer := of_node.get(graph.parent):
            found.update(dict.fromkeys(graph.inputs, outer))
        for node in graph.sorted_nodes:
            parts = {found[value] for value in (*node.inputs, *node.captures) if value and value in found}
            if node.index in own:
                parts.add(own[node.index])
            if parts:
                of_node[node] = held = combined(parts) if len(parts) > 1 else parts.pop()
                found.update(dict.fromkeys(filter(None, node.outputs), held))
    return found
