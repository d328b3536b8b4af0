"""Helpers for the schema's tables: checked references, enums, unions and vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from viewer.formats.flatbuffer import DamagedError, Guard

T = TypeVar("T")
Table = Any
"""An instance of a class of the bindings."""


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


def span_of(guard: Guard, table: Table, field: str) -> Span:
    return Span(*guard.span(table, field))


def inside(guard: Guard, offset: int, length: int) -> Span:
    """Check a range that is given by its position in the file, and not as a vector."""
    if offset + length > len(guard.data):
        raise DamagedError(f"it has {len(guard.data):,} bytes, and refers to data up to {offset + length:,}")
    return Span(offset, length)


def array_of(guard: Guard, table: Table, field: str, kind: str) -> NDArray[Any]:
    """Read a long vector. `kind` is NumPy's letter for floats, or for signed or unsigned integers."""
    offset, length = guard.span(table, field)
    if not length:
        return np.empty(0, np.int64)
    return np.frombuffer(guard.read(offset, length), f"<{kind}{length // getattr(table, field + 'Length')()}")
