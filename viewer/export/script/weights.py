"""Plans the weights file of a script. The file is written later, so no weight is held in memory."""

from __future__ import annotations

import zlib
from typing import BinaryIO, cast

from viewer.edit.pieces import Piece, size, write
from viewer.export.script.code import Code

_ALIGNMENT = 64


class WeightsFile:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self._end = 0
        self._offsets: dict[tuple[Piece, ...], int] = {}

    def add(self, *pieces: Piece) -> dict[str, Code]:
        """Add bytes, and return the arguments with which the script reads them.

        Tied weights are stored once.
        """
        length = size(pieces)
        if pieces not in self._offsets:
            padding = -self._end % _ALIGNMENT
            self.pieces += [bytes(padding), *pieces]
            self._offsets[pieces] = self._end + padding
            self._end += padding + length
        return {"offset": str(self._offsets[pieces]), "length": str(length)}

    def seal(self) -> bytes:
        """End the file with a checksum stamp, by which a script recognises its own weights file."""
        checksum = _Checksum()
        write(self.pieces, cast(BinaryIO, checksum))
        stamp = f"{self._end}:{checksum.value:08x}".encode()
        self.pieces.append(stamp)
        return stamp


class _Checksum:
    value = 0

    def write(self, data: bytes) -> None:
        self.value = zlib.crc32(data, self.value)
