"""The type of a value."""

from __future__ import annotations

from dataclasses import dataclass

Dim = int | str | None
"""A size, a name or formula, or unknown."""


@dataclass(frozen=True, slots=True)
class ValueType:
    kind: str
    """tensor, sparse_tensor, sequence, map, optional or opaque."""
    dtype: str | None = None
    """A tensor's element type or a map's key type, in NumPy's spelling."""
    shape: tuple[Dim, ...] | None = None
    """None when even the rank is unknown."""
    element: ValueType | None = None
    """The type of the items in a sequence, map or optional."""
    denotation: str = ""
    dim_denotations: tuple[str, ...] = ()
    opaque_name: str = ""

    @property
    def innermost(self) -> ValueType:
        """The type inside all sequences, maps and optionals. For a tensor, it is the type itself."""
        known = self
        while known.element is not None:
            known = known.element
        return known
