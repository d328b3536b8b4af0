"""Read the vectors and strings of the schema's tables, with the checks that the bindings lack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Table = Any
"""An instance of a class of the bindings."""

_LEAST_BUDGET, _BUDGET_PER_BYTE = 1 << 23, 8


class DamagedError(Exception):
    """The message completes the sentence "The file is damaged: ..."."""


class Span(NamedTuple):
    offset: int
    length: int


def pick(items: Sequence[T], index: int, what: str) -> T:
    if not 0 <= index < len(items):
        raise DamagedError(f"it refers to {what} {index}, and has {len(items)}")
    return items[index]


@cache
def enum_names(enum: type) -> dict[int, str]:
    return {number: name for name, number in vars(enum).items() if not name.startswith("_")}


def as_table(cls: type, union: Any) -> Table:
    table = cls()
    table.Init(union.Bytes, union.Pos)
    return table


class Tables:
    """Many references may lead to one table, so a small file could describe any amount. This bounds it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._budget = _LEAST_BUDGET + _BUDGET_PER_BYTE * size

    def spend(self, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise DamagedError("it describes far more than its bytes can hold")

    def each(self, table: Table, field: str) -> Iterator[Any]:
        """Yield the entries of a vector of tables or of a few numbers."""
        count = getattr(table, field + "Length")()
        self.spend(16 * count)
        return map(getattr(table, field), range(count))

    def numbers(self, table: Table, field: str) -> NDArray[Any]:
        """Copy a vector of many numbers."""
        if not getattr(table, field + "Length")():
            return np.empty(0, np.int64)
        copied: NDArray[Any] = getattr(table, field + "AsNumpy")().copy()
        self.spend(copied.nbytes)
        return copied

    def text(self, stored: bytes | None) -> str:
        self.spend(len(stored or b""))
        return (stored or b"").decode("utf-8", "replace")

    def locate(self, table: Table, field_id: int, width: int = 1) -> Span:
        """Find the bytes of a vector by the field's number in the schema. The bindings only read them."""
        if not (entry := table._tab.Offset(4 + 2 * field_id)):
            return Span(0, 0)
        return self.inside(table._tab.Vector(entry), table._tab.VectorLen(entry) * width)

    def inside(self, offset: int, length: int) -> Span:
        if offset + length > self._size:
            raise DamagedError(f"it has {self._size:,} bytes, and refers to data up to {offset + length:,}")
        return Span(offset, length)
