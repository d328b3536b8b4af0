"""Read bytes from files and archives, and detect what kind of file they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from viewer.errors import FetchError, ViewerError


class ByteSource(Protocol):
    """Bytes that can be read by range: `files.DataFile`, `archives.ArchiveMember` or `MemoryBytes`."""

    @property
    def size(self) -> int:
        """Return the length in bytes."""

    @property
    def revision(self) -> str:
        """Return a text that changes whenever the bytes at this location change."""

    def read(self, offset: int, length: int) -> bytes:
        """Read a byte range. Raise ViewerError("changed") instead of returning bytes of another revision."""


class MemoryBytes(NamedTuple):
    """A ByteSource for bytes that are already in memory, and so never change."""

    data: bytes
    revision: str = ""

    @property
    def size(self) -> int:
        return len(self.data)

    def read(self, offset: int, length: int) -> bytes:
        return self.data[offset : offset + length]


def read_sample(source: ByteSource, offset: int, width: int, indices: Sequence[int]) -> list[bytes]:
    """Read some elements of the array at `offset`, or none if the file has changed."""
    try:
        return [bytes(source.read(offset + index * width, width)) for index in indices]
    except FetchError:
        raise
    except ViewerError:
        return []
