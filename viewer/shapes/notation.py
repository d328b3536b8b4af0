"""Write formulas in Python's notation, and read the ones that exporters put in a dim's name."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache

from viewer.ir import Dim
from viewer.shapes.formula import Atom, Formula, Product, Size, maximum, minimum

_LONGEST_NAME = 200
_OPERATORS: dict[type, Callable[[Size, Size], Size]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


def written(size: Size | None) -> Dim:
    """Convert a size to a dim. A formula with an unknown gives None, unless it is one labelled unknown."""
    return _written(size) if isinstance(size, Formula) else size


@lru_cache(maxsize=1024)
def _written(size: Formula) -> str | None:
    if (atom := size.atom) is not None and not atom.operands:
        return atom.name or None
    return None if size.newest else formula_text(size)


def formula_text(size: Size) -> str:
    """Format a size that has no unknown. A name that is not an identifier is always put in brackets."""
    if isinstance(size, int):
        return str(size)
    text = ""
    for atoms, factor in sorted(size.terms.items(), key=lambda term: (term[1] < 0, not term[0])):
        sign = (" - " if factor < 0 else " + ") if text else "-" * (factor < 0)
        text += sign + _term_text(atoms, abs(factor), is_negated=sign == "-")
    return text


def _term_text(atoms: Product, factor: int, *, is_negated: bool) -> str:
    parts = [str(factor)] if factor != 1 or not atoms else []
    is_alone = len(parts) + len(atoms) == 1 and not is_negated
    parts += [_atom_text(a) if is_alone or a.kind != "floor" else f"({_atom_text(a)})" for a in atoms]
    return " * ".join(parts)


def _atom_text(atom: Atom) -> str:
    if atom.kind == "floor":
        return " // ".join(map(_operand_text, atom.operands))
    if atom.operands:
        return f"{atom.kind}({', '.join(map(formula_text, atom.operands))})"
    return atom.name if atom.name.isidentifier() else f"({atom.name})"


def _operand_text(size: Size) -> str:
    is_simple = isinstance(size, int) or (size.atom is not None and size.atom.kind != "floor")
    return formula_text(size) if is_simple else f"({formula_text(size)})"


def parsed(text: str, symbols: Mapping[str, Size]) -> Size | None:
    """Parse a dim's name, such as `past + sequence`. Return None unless it is arithmetic on `symbols`."""
    if len(text) > _LONGEST_NAME:
        return None
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        return None if isinstance(tree, ast.Constant) else _evaluate(tree, symbols)
    except (SyntaxError, ValueError, KeyError, ZeroDivisionError):
        return None


def _evaluate(tree: ast.expr, symbols: Mapping[str, Size]) -> Size:
    match tree:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name(id=name):
            return symbols[name]
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_evaluate(left, symbols), _evaluate(right, symbols))
        case ast.Call(func=ast.Name(id="min" | "Min" | "max" | "Max" as name), args=[a, b]):
            pick = minimum if name.lower() == "min" else maximum
            return pick(_evaluate(a, symbols), _evaluate(b, symbols))
    raise ValueError("not arithmetic")
