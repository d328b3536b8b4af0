"""Read one remote file: from memory or a cache on disk, or else from the server with read-ahead."""

from __future__ import annotations

import tempfile
import weakref
from functools import cached_property
from typing import IO

from cachetools import LRUCache

from viewer.errors import FetchError, ViewerError
from viewer.sources.remote.addresses import hub_place
from viewer.sources.remote.blocks import BLOCK, Block, Blocks
from viewer.sources.remote.origin import Origin
from viewer.sources.remote.record import digest

_ALIGNMENT = 4 << 10
_LEAST_AHEAD = 32 << 10
"""The bytes to fetch after a long skip. They hold the next small tensors and a large one's header."""
_MOST_AHEAD = 8 << 20
_LONGEST_GAP = 256 << 10
_GAP_PER_SECOND = 6_000_000
"""A skip is short if a link of this many bytes per second carries it in one round trip."""
_CELLS_IN_MEMORY = 32

_memory = LRUCache[tuple[str, int], list[Block]](_CELLS_IN_MEMORY)


class Reader:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self.state = origin.state()
        self._whole: IO[bytes] | None = None
        self._ahead, self._fetched_to = _LEAST_AHEAD, 0
        copy = origin.downloaded(self.state.commit) if self.state.commit else None
        self._copy = copy.file if copy and copy.file.size == self.state.size else None
        if self.state.size < 0:
            self._download()

    def read(self, offset: int, length: int) -> bytes:
        end, pieces = min(offset + length, self.state.size), []
        while offset < end:
            start, data = self.block_at(offset, end)
            pieces.append(data[offset - start : end - start])
            offset = start + len(data)
        return b"".join(pieces)

    def block_at(self, offset: int, end: int) -> Block:
        """Return a block that holds the byte at an offset. The caller will go on to read up to `end`."""
        try:
            return self._block_at(offset, end)
        except ViewerError as error:
            raise FetchError(error.code, error.message) from None

    def _block_at(self, offset: int, end: int) -> Block:
        if self._copy:
            start = offset - offset % _ALIGNMENT
            return start, self._copy.read(start, max(end - start, _LEAST_AHEAD))
        if not self.state.version:
            self._download()
        cell = self._key, offset // BLOCK
        for start, data in _memory.get(cell, ()):
            if start <= offset < start + len(data):
                return start, data
        if self._whole:
            self._whole.seek(start := offset - offset % BLOCK)
            blocks = [(start, self._whole.read(BLOCK))]
        elif block := self._blocks.find(offset):
            blocks = [block]
        elif not (blocks := self._fetch(offset, end)):
            self._download()
            return self._block_at(offset, end)
        for block in blocks:
            _memory.setdefault((self._key, block[0] // BLOCK), []).append(block)
        return next(block for block in blocks if offset < block[0] + len(block[1]))

    @cached_property
    def _key(self) -> str:
        """An ETag is unique only for its own URL, but on the Hub it is a hash that every revision shares."""
        place = hub_place(url := self._origin.url)
        return digest(place._replace(revision="").url if place else url, self.state.version, self.state.size)

    @cached_property
    def _blocks(self) -> Blocks:
        return Blocks(self._key)

    def _fetch(self, offset: int, needed_to: int) -> list[Block]:
        """Fetch from an offset on. Return nothing if the server has no ranges.

        The read-ahead doubles while reads follow each other or skip little, and starts again after a long
        skip. So the nodes take few requests, and a large tensor costs one round trip.
        """
        if not self.state.has_ranges:
            return []
        start = offset - offset % _ALIGNMENT
        short = min(_LONGEST_GAP, self._origin.latency * _GAP_PER_SECOND)
        is_near = self._fetched_to > 0 and 0 <= start - self._fetched_to <= short
        self._ahead = min(2 * self._ahead, _MOST_AHEAD) if is_near else _LEAST_AHEAD
        end = min(max(needed_to, start + self._ahead), start + _MOST_AHEAD)
        end = self._blocks.gap_end(offset, min(end + -end % _ALIGNMENT, self.state.size))
        if (data := self._origin.fetch(self.state, start, end)) is None:
            return []
        self._fetched_to = end
        return self._blocks.add(start, data)

    def _download(self) -> None:
        """Keep the whole file while the model is open, because the cache may be too small for it."""
        file = tempfile.TemporaryFile()  # noqa: SIM115
        close = weakref.finalize(self, file.close)
        try:
            self.state = self._origin.download(self.state, file)
        except BaseException:
            close()
            raise
        self._whole = file
        if self.state.size < self._blocks.limit:
            for start in range(file.seek(0), self.state.size, BLOCK):
                self._blocks.add(start, file.read(BLOCK))


class LazyBytes:
    """Stands in for a memory map. It has a length, and fetches what is indexed or sliced."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._start, self._data = 0, b""

    def __len__(self) -> int:
        return self._reader.state.size

    def __getitem__(self, index: int | slice) -> int | bytes:
        if isinstance(index, slice):
            start, stop, step = index.indices(len(self))
            if self._start <= start <= stop <= self._start + len(self._data):
                return self._data[start - self._start : stop - self._start : step]
            return self._reader.read(start, stop - start)[::step]
        if not 0 <= index - self._start < len(self._data):
            index = range(len(self))[index]
            self._start, self._data = self._reader.block_at(index, index + 1)
        return self._data[index - self._start]
