"""Turn a lower bound on a formula into the simplest conditions on its symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from viewer.shapes.conditions import UNKNOWNS_NOT_ZERO, Condition
from viewer.shapes.formula import Atom, Formula, Size, at_least, maximum, minimum, newest, product
from viewer.shapes.notation import formula_text

Substitute = Callable[[Size], Size]
Harmless = Callable[[Substitute], bool]
"""Tells whether a shape is still right where a bound fails. Its argument evaluates a size at that point."""

_MOST_TRIED = 16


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
                if all(harmless(partial(_substituted, atom, value)) for value in range(bound)):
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


def _substituted(symbol: Atom, value: int, size: Size) -> Size:
    def of_atom(atom: Atom) -> Size:
        if not atom.operands:
            return value if atom == symbol else Formula({(atom,): 1})
        a, b = (_substituted(symbol, value, each) for each in atom.operands)
        return a // b if atom.kind == "floor" else minimum(a, b) if atom.kind == "min" else maximum(a, b)

    if isinstance(size, int):
        return size
    return sum(factor * product(map(of_atom, atoms)) for atoms, factor in size.terms.items())
