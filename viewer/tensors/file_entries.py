"""Read a typed field that is still in the file.

Its entries vary in length, so it is first indexed in blocks.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from onnx import TensorProto

from viewer.formats.onnx import wire
from viewer.sources import ByteSource
from viewer.tensors.elements import Array, Work, damaged

_BLOCK_BYTES = 1 << 16
_FIXED_BYTES = {"float_data": 4, "double_data": 8}
_LONGEST_VARINT = 10
_MALFORMED = "its stored entries are malformed"


class FileEntries:
    def __init__(self, file: ByteSource, field: str, spans: Sequence[wire.Span]) -> None:
        self._file = file
        self._field = field
        self._waiting = [span for span in reversed(spans) if span.length]
        self._bytes = sum(span.length for span in spans)
        self._bytes_cut = 0
        self._blocks: list[wire.Span] = []
        self._starts = [0]
        self._decoded: tuple[int, Array] | None = None

    def prepare(self) -> Work[int]:
        # Progress is kept on the object, because several queries may advance this work alternately.
        while self._waiting:
            span = self._waiting[-1]
            length, count = self._first_block(span)
            if not 0 < length <= span.length:
                raise damaged(_MALFORMED)
            self._blocks.append(span._replace(length=length))
            self._starts.append(self._starts[-1] + count)
            rest = span._replace(offset=span.offset + length, length=span.length - length)
            self._waiting[-1:] = [rest] if rest.length else []
            self._bytes_cut += length
            yield self._bytes_cut / self._bytes
        return self._starts[-1]

    def read(self, start: int, stop: int, dtype: np.dtype[Any]) -> Array:
        pieces = []
        while start < stop:
            number = bisect_right(self._starts, start) - 1
            first = self._starts[number]
            pieces.append(self._block(number, dtype)[start - first : stop - first])
            start = self._starts[number + 1]
        return np.concatenate(pieces)

    def _first_block(self, span: wire.Span) -> tuple[int, int]:
        """Return the length in bytes of the span's first block, and the number of entries in it."""
        length = min(span.length, _BLOCK_BYTES)
        if size := _FIXED_BYTES.get(self._field):
            size += not span.packed
            return length - length % size, length // size
        data = self._file.read(span.offset, length)
        if self._field == "string_data":
            return _whole_strings(data)
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) < 0x80)
        if np.diff(ends, prepend=-1).max(initial=0) > _LONGEST_VARINT:
            raise damaged(_MALFORMED)
        # In an unpacked list, every other varint is a tag.
        ends = ends if span.packed else ends[1::2]
        return int(ends[-1]) + 1 if len(ends) else 0, len(ends)

    def _block(self, number: int, dtype: np.dtype[Any]) -> Array:
        if self._decoded is None or self._decoded[0] != number:
            span = self._blocks[number]
            data = self._file.read(span.offset, span.length)
            try:
                proto = TensorProto.FromString(wire.sized_record(span.field, data) if span.packed else data)
            except DecodeError:
                raise damaged(_MALFORMED) from None
            entries = getattr(proto, self._field)
            if len(entries) != self._starts[number + 1] - self._starts[number]:
                raise damaged(_MALFORMED)
            self._decoded = number, np.array(entries[:] if dtype.hasobject else entries, dtype)
        return self._decoded[1]


def _whole_strings(data: bytes) -> tuple[int, int]:
    """Return the end and the count of the string records whose tag and length are within `data`."""
    end = count = 0
    while end < len(data):
        size = shift = 0
        for at in range(end + 1, len(data)):
            size |= (data[at] & 0x7F) << shift
            shift += 7
            if data[at] < 0x80:
                break
        else:
            break
        end, count = at + 1 + size, count + 1
    return end, count
