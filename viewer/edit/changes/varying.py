"""Represents the input dims that an edit changes as symbols whose old sizes are known."""

from __future__ import annotations

from collections.abc import Iterable

from viewer.ir import Dim
from viewer.shapes.formula import Atom, Formula, Size, maximum, minimum, product, symbol


class Varying:
    def __init__(self) -> None:
        self._former: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._former)

    @property
    def former_sizes(self) -> set[int]:
        return set(self._former.values())

    def add(self, old: int, new: Dim) -> Formula:
        """Return the symbol for a changed dim. Dims with the same old size and the same new dim share one."""
        name = (
            new if isinstance(new, str) else f"{old} to {len(self._former) if new is None else f'size {new}'}"
        )
        if self._former.setdefault(name, old) != old:
            name = f"{name}, once {old}"
            self._former[name] = old
        return symbol(name)

    def former(self, size: Size) -> Size:
        """Return a size as it was before the edit. Symbols that the edit does not change stay."""
        if isinstance(size, int):
            return size
        return sum(factor * product(map(self._former_atom, atoms)) for atoms, factor in size.terms.items())

    def varies(self, size: object) -> bool:
        return isinstance(size, Formula) and any(self._varies(atoms) for atoms in size.terms)

    def _varies(self, atoms: Iterable[Atom]) -> bool:
        return any(
            (atom.kind == "symbol" and atom.name in self._former) or any(map(self.varies, atom.operands))
            for atom in atoms
        )

    def _former_atom(self, atom: Atom) -> Size:
        if not self._varies([atom]):
            return Formula({(atom,): 1})
        if not atom.operands:
            return self._former[atom.name]
        a, b = map(self.former, atom.operands)
        return a // b if atom.kind == "floor" else minimum(a, b) if atom.kind == "min" else maximum(a, b)


def divides(part: Size, whole: Size) -> bool:
    """Tell whether `part` divides `whole` for all values of their symbols."""
    return part != 0 and whole // part * part == whole
