"""The block cache: fetched bytes on disk, in a folder for each version of a file.

A block is a file that is named after its offset, length and checksum, and is never changed. So processes need
no lock, and a damaged or deleted block is simply fetched again.
"""

from __future__ import annotations

import contextlib
import os
import re
import zlib
from itertools import pairwise

from viewer.settings import MEGABYTE, Settings
from viewer.sources.remote.folder import cache_folder, trim, write_private

BLOCK = MEGABYTE
"""No block crosses a multiple of this."""
_NAME = re.compile(r"(\d+)-(\d+)-(\d+)")
_SLACK = 8
"""The cache is trimmed each time that a process has written this fraction of the limit."""

Block = tuple[int, bytes]
"""An offset in the file, and the bytes from there."""


class Blocks:
    _room = 0
    """The bytes that this process may write before it trims the cache again."""

    def __init__(self, key: str) -> None:
        self._folder = cache_folder() / "blocks" / key
        self.limit = Settings.from_environment().cache_mb * MEGABYTE
        self._index: dict[int, list[tuple[int, int, str]]] = {}
        self._listed: set[str] = set()

    def find(self, offset: int) -> Block | None:
        """Return a block that holds the byte at an offset."""
        if block := self._load(offset):
            return block
        with contextlib.suppress(OSError):  # Another process may have fetched it.
            for name in set(os.listdir(self._folder)) - self._listed:  # noqa: PTH208
                self._list(name)
        return self._load(offset)

    def gap_end(self, start: int, end: int) -> int:
        """Return where the first block after `start` begins, or `end` if that is earlier."""
        cells = range(start // BLOCK, end // BLOCK + 1)
        return min([end, *(at for cell in cells for at, _, _ in self._index.get(cell, ()) if at > start)])

    def add(self, start: int, data: bytes) -> list[Block]:
        """Split bytes into blocks, and keep them if the disk allows it."""
        cuts = [start, *range(start - start % BLOCK + BLOCK, start + len(data), BLOCK), start + len(data)]
        blocks = [(at, data[at - start : end - start]) for at, end in pairwise(cuts)]
        with contextlib.suppress(OSError):
            for at, block in blocks:
                if len(block) > Blocks._room:
                    Blocks._room = max(self.limit // _SLACK, len(block))
                    trim(self._folder.parent, self.limit - Blocks._room)
                Blocks._room -= len(block)
                write_private(self._folder / (name := f"{at}-{len(block)}-{zlib.crc32(block)}"), block)
                self._list(name)
        return blocks

    def _list(self, name: str) -> None:
        if name not in self._listed and (found := _NAME.fullmatch(name)):
            start, length = int(found[1]), int(found[2])
            self._index.setdefault(start // BLOCK, []).append((start, start + length, name))
        self._listed.add(name)

    def _load(self, offset: int) -> Block | None:
        cell = self._index.get(offset // BLOCK, [])
        for start, end, name in [each for each in cell if each[0] <= offset < each[1]]:
            with contextlib.suppress(OSError):
                data = (file := self._folder / name).read_bytes()
                if name == f"{start}-{len(data)}-{zlib.crc32(data)}":
                    os.utime(file)
                    return start, data
                file.unlink()
            cell.remove((start, end, name))
            self._listed.discard(name)
        return None
