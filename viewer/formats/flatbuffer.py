"""Read a FlatBuffer through its generated bindings, which trust every count and offset in the file.

A count may exceed the file, and many offsets may lead to one table, so that a small file describes a huge
model. `Guard` checks each vector against the file, and limits the total that is read to a multiple of its
size. A field is named as its accessor is: `guard.items(graph, "Nodes")`.
"""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flatbuffers import encode
from flatbuffers.number_types import Uint32Flags
from flatbuffers.table import Table

from viewer.errors import ViewerError
from viewer.sources.files import DataFile

_EXPANSION = 32
"""Writers share strings and small tables, so a valid file is read several times over."""
_ITEM_COST = 64
"""An item of a vector is an offset of 4 bytes, so this allows each offset to be followed twice."""


class DamagedError(Exception):
    """The file contradicts its format. Inside `guarded`, it becomes a ViewerError."""


class _Locator(Table):  # type: ignore[misc]
    """Makes an accessor such as `DimsAsNumpy` tell where its vector is, instead of reading it."""

    def GetVectorAsNumpy(self, flags: Any, off: int) -> tuple[int, int, struct.Struct]:
        return self.Vector(off), self.VectorLen(off), flags.packer_type

    def String(self, off: int) -> tuple[int, int]:
        start = self.Indirect(off)
        return start + 4, self.Get(Uint32Flags, start)


def _locating(table: Any) -> Any:
    copy = type(table)()
    copy._tab = _Locator(table._tab.Bytes, table._tab.Pos)
    return copy


class Guard:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        self._left = _EXPANSION * len(data) + (1 << 20)  # A small file may repeat one long name.

    def items(self, table: Any, field: str) -> Iterator[Any]:
        """Yield the tables or strings of a vector. Pass each string to `text` or `spend`."""
        count = getattr(table, f"{field}Length")()
        self.spend(count * _ITEM_COST)
        return map(getattr(table, field), range(count))

    def numbers(self, table: Any, field: str) -> tuple[Any, ...]:
        """Read a vector of scalars."""
        offset, length, code = self._locate(table, field)
        return struct.unpack(f"<{length // struct.calcsize('<' + code)}{code}", self.read(offset, length))

    def span(self, table: Any, field: str) -> tuple[int, int]:
        """Return the offset and the length in bytes of a vector of scalars, without reading it."""
        return self._locate(table, field)[:2]

    def string_span(self, table: Any, field: str) -> tuple[int, int]:
        """Return the offset and the length of a string."""
        return getattr(_locating(table), field)() or (0, 0)

    def string_spans(self, table: Any, field: str) -> list[tuple[int, int]]:
        """Return the offset and the length of each string of a vector."""
        spans = list(map(getattr(_locating(table), field), range(getattr(table, f"{field}Length")())))
        if any(offset + length > len(self.data) for offset, length in spans):
            raise DamagedError
        return spans

    def read(self, offset: int, length: int) -> bytes:
        self.spend(length)
        return self.data[offset : offset + length]

    def text(self, raw: bytes | None) -> str:
        """Decode a string that an accessor returned. An absent string is empty."""
        self.spend(len(raw or b""))
        return raw.decode(errors="backslashreplace") if raw else ""

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise DamagedError

    def _locate(self, table: Any, field: str) -> tuple[int, int, str]:
        if not (found := getattr(_locating(table), f"{field}AsNumpy")()):
            return 0, 0, "B"
        offset, count, packer = found
        if offset + count * packer.size > len(self.data):
            raise DamagedError
        return offset, count * packer.size, packer.format[-1]


def _get_by_slice(packer: struct.Struct, data: bytes, offset: int) -> Any:
    """Replace the one function through which all bindings read a number. It needs a buffer, which a remote
    file is not, and the bindings offer no other way to supply bytes.
    """
    return packer.unpack(data[offset : offset + packer.size])[0]


@contextmanager
def guarded(file: DataFile, title: str) -> Iterator[Guard]:
    """Open a file for its bindings. `title` names the format in the error, as in "a TFLite model"."""
    with file.contents() as data:
        if not isinstance(data, bytes | mmap.mmap):
            encode.Get = _get_by_slice
        try:
            yield Guard(data)
        # The bindings raise the last three for an offset that is out of range.
        except (DamagedError, struct.error, TypeError, OverflowError) as error:
            reason = f": {error}" if isinstance(error, DamagedError) and error.args else ""
            raise ViewerError(
                "unreadable",
                f"{file.path.name} starts like {title}, but is damaged or cut short{reason}. "
                "Download or convert it again.",
            ) from None
