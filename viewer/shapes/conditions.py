"""Derive and combine the conditions on input sizes under which an inferred shape is right."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Literal, NamedTuple

from viewer.ir import Graph, Node, Value
from viewer.shapes.formula import Formula, Size, at_least, newest, substituted
from viewer.shapes.notation import formula_text

Substitute = Callable[[Size], Size]
Harmless = Callable[[Substitute], bool]
"""Tells whether a shape is still right where a bound fails. Its argument evaluates a size at that point."""

_EXACT_IN_FLOAT32 = 2**24
_MOST_TRIED = 16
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


def exact_in_float32(size: object) -> Conditions:
    """Return the condition for a size to survive a cast to float32."""
    return upper_bound(size, _EXACT_IN_FLOAT32)


def upper_bound(size: object, most: int) -> Conditions:
    if isinstance(size, Formula) and not size.newest and size.high > most:
        return (Condition(formula_text(size), "<=", most),)
    return ()


def lower_bounds(size: Size, least: int, harmless: Harmless | None = None) -> Iterator[Condition]:
    """Yield the conditions for `size >= least`, except those that `harmless` shows to be unnecessary."""
    if at_least(size, least) or (harmless and harmless(lambda other: 0 if other == size else other)):
        return
    if newest(size):
        yield UNKNOWNS_NOT_ZERO
        return
    for part, bound in _solved(size, least):
        atom = part.atom
        if harmless and atom and atom.kind == "symbol" and bound <= _MOST_TRIED:
            try:
                if all(harmless(partial(substituted, values={atom.name: value})) for value in range(bound)):
                    continue
            except ZeroDivisionError:
                pass  # Another size divides by this one, so the condition stays.
        yield Condition(formula_text(part), ">=", bound)


def _solved(size: Size, least: int) -> Iterator[tuple[Formula, int]]:
    if isinstance(size, int) or at_least(size, least):
        return
    least -= size.terms.get((), 0)
    terms = {atoms: factor for atoms, factor in size.terms.items() if atoms}
    (atoms, factor), *others = terms.items()
    if others or factor < 0:
        yield Formula(terms), least
        return
    least, atom = -(-least // factor), atoms[0]
    numbers = [each for each in atom.operands if isinstance(each, int)]
    if len(atoms) > 1 and least == 1 and all(each.low >= 0 for each in atoms):
        for each in atoms:
            yield from _solved(Formula({(each,): 1}), 1)
    elif len(atoms) == 1 and atom.kind == "floor" and isinstance(by := atom.operands[1], int):
        yield from _solved(atom.operands[0], least * by)
    elif len(atoms) == 1 and (
        (atom.kind == "min" and min(numbers, default=least) >= least) or (atom.kind == "max" and numbers)
    ):
        for operand in atom.operands:
            yield from _solved(operand, least)
    else:
        yield Formula({atoms: 1}), least
