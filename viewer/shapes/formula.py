"""Integer arithmetic on symbolic sizes.

A formula is a polynomial over atoms: symbols, unknowns, and floor divisions, minima and maxima that
do not simplify. Equal polynomials compare equal. The only assumption is that a symbol is not
negative.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

_LONGEST = 240
"""A longer formula becomes an unknown. It would be unreadable, and could grow without bound."""
_LARGEST_FACTOR, _HIGHEST_DEGREE = 2**64, 8
_PROOF_DEPTH = 3
_MOST_TERMS = 16
_serials = itertools.count(1)


class Atom:
    __slots__ = ("from_data", "high", "key", "kind", "low", "name", "newest", "operands")

    def __init__(
        self,
        kind: str,
        name: str = "",
        operands: tuple[Size, ...] = (),
        low: float = 0,
        high: float = math.inf,
    ) -> None:
        self.kind, self.name, self.operands, self.low, self.high = kind, name, operands, low, high
        self.newest: int = next(_serials) if kind == "unknown" else max(map(newest, operands), default=0)
        self.from_data: bool = any(map(from_data, operands))
        inner = ",".join(each.key if isinstance(each, Formula) else str(each) for each in operands)
        self.key: str = (
            f"?{self.newest}" if kind == "unknown" else repr(name) if kind == "symbol" else f"{kind}({inner})"
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __lt__(self, other: Atom) -> bool:
        return self.key < other.key


Product: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = dict[Product, int]


class Formula:
    """A symbolic size. It supports + - * // % with ints and formulas. A constant result is an int."""

    __slots__ = ("from_data", "high", "key", "low", "newest", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms = dict(sorted(terms.items()))
        self.key = "+".join(f"{n}{''.join(a.key for a in atoms)}" for atoms, n in self.terms.items())
        self.newest = max(atom.newest for atoms in terms for atom in atoms)
        self.from_data = any(atom.from_data for atoms in terms for atom in atoms)
        ranges = [_term_range(atoms, n) for atoms, n in terms.items()]
        self.low, self.high = sum(low for low, _ in ranges), sum(high for _, high in ranges)

    @property
    def atom(self) -> Atom | None:
        """Return the atom if the formula is exactly one atom, or else None."""
        (atoms, factor), *others = self.terms.items()
        return atoms[0] if not others and factor == 1 and len(atoms) == 1 else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"Formula({self.key})"

    def __add__(self, other: Size) -> Size:
        if other == 0:
            return self
        terms = dict(self.terms)
        for atoms, factor in _terms(other).items():
            terms[atoms] = terms.get(atoms, 0) + factor
        return _rejoined(_sum(terms, self.low + lowest(other)))

    def __mul__(self, other: Size) -> Size:
        if other == 1:
            return self
        terms: Terms = {}
        for (left, m), (right, n) in itertools.product(self.terms.items(), _terms(other).items()):
            atoms = tuple(sorted(left + right))
            terms[atoms] = terms.get(atoms, 0) + m * n
        return _sum(terms, 0 if self.low >= 0 and lowest(other) >= 0 else -math.inf)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return _divide(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return _divide(other, self)

    def __mod__(self, other: Size) -> Size:
        rest = self - self // other * other
        return as_size(rest) if lowest(other) >= 0 else rest

    def __rmod__(self, other: Size) -> Size:
        return other - other // self * self


Size: TypeAlias = int | Formula


def symbol(name: str) -> Formula:
    return Formula({(Atom("symbol", name),): 1})


def data_symbol(name: str) -> Formula:
    """Create a symbol for a size that only a run can tell."""
    atom = Atom("symbol", name)
    atom.from_data = True
    return Formula({(atom,): 1})


def from_data(size: object) -> bool:
    """Tell whether a size has a symbol that `data_symbol` made."""
    return isinstance(size, Formula) and size.from_data


def unknown(label: str = "", low: float = 0) -> Formula:
    """Create an unknown size, which equals only itself."""
    return Formula({(Atom("unknown", label, low=low),): 1})


def next_serial() -> int:
    """Return a serial number that is lower than that of every unknown created later."""
    return next(_serials)


def newest(size: object) -> int:
    """Return the serial number of the newest unknown in a size, or 0 if it has no unknown."""
    return size.newest if isinstance(size, Formula) else 0


def lowest(size: Size) -> float:
    return size.low if isinstance(size, Formula) else size


def highest(size: Size) -> float:
    return size.high if isinstance(size, Formula) else size


def as_size(size: Size) -> Size:
    """Mark a size as non-negative, which holds when it is a tensor's dim."""
    return size if isinstance(size, int) or size.low >= 0 else _sum(size.terms, 0)


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def ceil_divide(a: Size, b: Size) -> Size:
    """Divide and round up. `b` must be positive."""
    return (a + b - 1) // b


def at_least(a: Size, b: Size) -> bool:
    """Tell whether a >= b can be proved for all values of the symbols."""
    return lowest(a) >= highest(b) or _is_natural(a - b, _PROOF_DEPTH)


def minimum(a: Size, b: Size) -> Size:
    return b if at_least(a, b) else a if at_least(b, a) else _extreme("min", a, b)


def maximum(a: Size, b: Size) -> Size:
    return a if at_least(a, b) else b if at_least(b, a) else _extreme("max", a, b)


def substituted(size: Size, values: Mapping[str, int]) -> Size:
    """Replace the named symbols with numbers."""
    return _replaced(size, lambda atom: values.get(atom.name) if atom.kind == "symbol" else None)


def at_least_unless_empty(a: Size, b: Size) -> bool:
    """Tell whether a >= b can be proved when no symbol is 0."""
    try:
        return at_least(
            _replaced(a - b, lambda atom: Formula({(atom,): 1}) + 1 if atom.low == 0 else None), 0
        )
    except ZeroDivisionError:
        return False


def _replaced(size: Size, replacement: Callable[[Atom], Size | None]) -> Size:
    def of_atom(atom: Atom) -> Size:
        if not atom.operands:
            return Formula({(atom,): 1}) if (found := replacement(atom)) is None else found
        a, b = (_replaced(each, replacement) for each in atom.operands)
        return a // b if atom.kind == "floor" else minimum(a, b) if atom.kind == "min" else maximum(a, b)

    if isinstance(size, int):
        return size
    return sum(factor * product(map(of_atom, atoms)) for atoms, factor in size.terms.items())


def _extreme(kind: str, a: Size, b: Size) -> Size:
    pick = min if kind == "min" else max
    operands = tuple(sorted((a, b), key=lambda size: size.key if isinstance(size, Formula) else "~"))
    return _sum({(Atom(kind, "", operands, pick(lowest(a), lowest(b)), pick(highest(a), highest(b))),): 1})


def _rejoined(size: Size) -> Size:
    """Simplify `min(n, k) + max(n - k, 0)` to `n`. It is the length of two slices that are joined again."""
    if isinstance(size, int) or "min(" not in size.key or "max(" not in size.key:
        return size
    alone = [(atoms[0], factor) for atoms, factor in size.terms.items() if len(atoms) == 1]
    for (least, m), (most, n) in itertools.permutations(alone, 2):
        if (least.kind, most.kind) == ("min", "max") and m == n:
            p, q = least.operands
            for r, s in itertools.permutations(most.operands):
                if p - q == r - s:
                    rest = {atoms: k for atoms, k in size.terms.items() if atoms not in ((least,), (most,))}
                    return _sum(_terms(_sum(rest) + (p + s) * m), size.low)
    return size


def _is_natural(size: Size, depth: int) -> bool:
    if lowest(size) >= 0:
        return True
    if isinstance(size, int) or not depth:
        return False
    for atoms, factor in size.terms.items():
        if len(atoms) != 1 or not (atom := atoms[0]).operands:
            continue
        rest = _sum({others: n for others, n in size.terms.items() if others != atoms})
        if atom.kind != "floor":
            enough = any if (atom.kind == "max") == (factor > 0) else all
            if enough(_is_natural(rest + factor * each, depth - 1) for each in atom.operands):
                return True
        elif isinstance(by := atom.operands[1], int):
            # by * (x // by) lies between x - by + 1 and x, and the whole is an integer.
            bound = atom.operands[0] - (by - 1 if factor > 0 else 0)
            if _is_natural(rest * by + factor * bound + by - 1, depth - 1):
                return True
    return False


def _divide(a: Size, b: Size) -> Size:
    if isinstance(b, int):
        return a // b if isinstance(a, int) else _divide(-a, -b) if b < 0 else _divide_by_number(a, b)
    if a == 0:
        return 0
    above, below = _terms(a), b.terms
    for atom in next(iter(below)):
        if all(atom in atoms for atoms in (*above, *below)):
            return _divide(_without(above, atom), _without(below, atom))
    low = 0 if lowest(a) >= 0 and b.low >= 0 else -math.inf
    if (quotient := _exact_quotient(a, b)) is not None:
        return _sum(_terms(quotient), low)
    return _sum({(Atom("floor", "", (a, b), low),): 1})


def _exact_quotient(a: Size, b: Formula) -> Size | None:
    """Divide two polynomials by long division. Return None if there is a remainder."""

    def leading(size: Size) -> tuple[Product, int]:
        return max(_terms(size).items(), key=lambda term: (len(term[0]), term[0][::-1]))

    lead, scale = leading(b)
    quotient: Size = 0
    for _ in range(_MOST_TERMS):
        atoms, factor = leading(a)
        rest = Counter(atoms) - Counter(lead)
        if rest.total() != len(atoms) - len(lead) or factor % scale:
            return None
        term = _sum({tuple(sorted(rest.elements())): factor // scale})
        quotient, a = quotient + term, a - term * b
        if a == 0:
            return quotient
    return None


def _divide_by_number(a: Formula, by: int) -> Size:
    whole = {atoms: n // by for atoms, n in a.terms.items() if n % by == 0 or not atoms}
    left = {atoms: n for atoms, n in a.terms.items() if n % by and atoms}
    low = 0 if a.low >= 0 else -math.inf
    if not left:
        return _sum(whole, low)
    if max(left.values()) < 0:  # One form for rounding up, which padding to a multiple writes as -(-n // by).
        return _sum(_terms(-((by - 1 - a) // by)), low)
    common = math.gcd(by, *left.values())
    rest = _sum({**{atoms: n // common for atoms, n in left.items()}, (): a.terms.get((), 0) % by // common})
    by //= common
    for atoms, factor in _terms(rest).items():
        if factor == 1 and len(atoms) == 1 and atoms[0].kind == "floor":
            inner, inner_by = atoms[0].operands
            if isinstance(inner_by, int):
                return _sum(whole) + (inner + (rest - _sum({atoms: 1})) * inner_by) // (inner_by * by)
    bounds = (end if math.isinf(end) else end // by for end in (lowest(rest), highest(rest)))
    floor = (Atom("floor", "", (rest, by), *bounds),)
    return _sum({**whole, floor: whole.get(floor, 0) + 1}, low)


def _without(terms: Terms, atom: Atom) -> Size:
    return _sum({(a[: a.index(atom)] + a[a.index(atom) + 1 :]): n for a, n in terms.items()})


def _terms(size: Size) -> Terms:
    return size.terms if isinstance(size, Formula) else {(): size}


def _sum(terms: Terms, low: float = -math.inf) -> Size:
    terms = {atoms: factor for atoms, factor in terms.items() if factor}
    if not any(terms):
        return terms.get((), 0)
    if any(abs(factor) > _LARGEST_FACTOR or len(atoms) > _HIGHEST_DEGREE for atoms, factor in terms.items()):
        return unknown(low=0 if low >= 0 else -math.inf)
    made = Formula(terms)
    made.low = max(made.low, min(low, _LARGEST_FACTOR))
    return made if len(made.key) <= _LONGEST else unknown(low=0 if made.low >= 0 else -math.inf)


def _term_range(atoms: Product, factor: int) -> tuple[float, float]:
    low: float = factor
    high: float = factor
    for atom in atoms:
        corners = [a * b if a and b else 0 for a in (low, high) for b in (atom.low, atom.high)]
        low, high = min(corners), max(corners)
    return low, high
