"""Scan a model's protobuf encoding, and copy everything except the large tensor payloads.

A tensor whose payload is skipped is marked as external, with the location MARK plus the payload's number. A
tensor with an unusual encoding, such as two records that merge, is copied whole for onnx to parse.
"""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from viewer.settings import Settings

if TYPE_CHECKING:
    from onnx import TensorProto

LARGE = 12 * 1024
"""A payload of more bytes is skipped.

The limit exceeds 1,024 ten-byte varints, so every tensor that can decide a shape is kept.
"""
MARK = f"#left-out/{os.urandom(6).hex()}/"
"""The prefix of a skipped payload's location. It is random, so that no file can contain it."""

_VARINT, _FIXED64, _SIZED, _GROUP, _GROUP_END, _FIXED32 = range(6)
_WIDTHS = {_FIXED32: 4, _FIXED64: 8}
_SHORT_TAGS = frozenset(field << 3 | _SIZED for field in range(1, 16))
# TensorProto's fields for data, each with the wire type of one element.
_DATA_FIELDS = {4: _FIXED32, 5: _VARINT, 6: _SIZED, 7: _VARINT, 9: _SIZED, 10: _FIXED64, 11: _VARINT}
STRING_DATA, RAW_DATA = 6, 9
_DATA_LOCATION = 14
_DEFAULT_LOCATION = bytes([_DATA_LOCATION << 3, 0])
_SAID_DEFAULT = f"{MARK}said-default"
# For each message, the fields that lead to tensors.
_FIELDS_TO_TENSORS = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sequence": {3: "tensor", 4: "sparse", 5: "sequence"},
    "sparse": {1: "tensor", 2: "tensor"},
}
# The fields that hold a single tensor or sparse tensor. A second record of such a field is merged into the
# first.
_SINGLE = frozenset({("attribute", 5), ("attribute", 22), ("sparse", 1), ("sparse", 2)})
_ELEMENTS = {_VARINT: rb"[\x80-\xff]{0,9}[\x00-\x7f]", _FIXED64: b".{8}", _FIXED32: b".{4}"}
# An unpacked list has a record for each element: step over many at a time.
_RUN_BYTES = 16_384
_RUNS = {
    tag: re.compile(b"(?:\\x%02x%s)+" % (tag, _ELEMENTS[tag & 7]), re.DOTALL)
    for tag in (4 << 3 | 5, 5 << 3, 7 << 3, 7 << 3 | 5, 8 << 3, 10 << 3 | 1, 11 << 3)
}


class MalformedError(Exception):
    """The bytes are not protobuf."""


class CutShortError(MalformedError):
    """A record goes on past the end of the file."""


class TooDeepError(Exception):
    """Graphs are nested deeper than the setting allows."""


class Span(NamedTuple):
    """A byte range of the model file that holds a tensor's data."""

    field: int
    """The TensorProto field: 9 is raw_data."""
    offset: int
    length: int
    packed: bool
    """True for the contents of one record. False for consecutive whole records, one for each element."""
    content: int
    """For packed data and strings, the length without the tags and length prefixes."""


Payload = tuple[Span, ...]
"""All the byte ranges of one data field. Raw data has exactly one."""


class Scan(NamedTuple):
    stripped: bytes
    payloads: list[Payload]


def deepest_message() -> int:
    """Return the deepest message nesting allowed. Each subgraph adds a node, an attribute and a graph."""
    return 3 * Settings.from_environment().nesting + 6


def scan(data: bytes | mmap.mmap, kind: str = "model") -> Scan:
    scanner = _Scanner(data, deepest_message())
    try:
        return Scan(scanner.message(kind, 0, len(data), 0), scanner.payloads)
    except IndexError:
        raise CutShortError from None


def records(data: bytes | mmap.mmap, start: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield each record's field number, start, content start and end.

    The field number is 0 unless the record is length-delimited.
    """
    record = _Scanner(data).record
    while start < end:
        tag, contents, stop = record(start, end)
        yield tag >> 3 if tag & 7 == _SIZED else 0, start, contents, stop
        start = stop


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def record_head(field: int, length: int) -> bytes:
    return varint(field << 3 | _SIZED) + varint(length)


def sized_record(field: int, contents: bytes) -> bytes:
    return record_head(field, len(contents)) + contents


def unmark(tensor: TensorProto) -> None:
    """Remove the external-data mark that the scan put on a tensor. The payload is not restored."""
    entries = tensor.external_data
    entries.pop()
    if entries and entries[-1].key == _SAID_DEFAULT:
        entries.pop()
        tensor.data_location = tensor.DEFAULT
    else:
        tensor.ClearField("data_location")


class _Scanner:
    def __init__(self, data: bytes | mmap.mmap, deepest: int = 0) -> None:
        self._data = data
        self._deepest = deepest
        self.payloads: list[Payload] = []

    def message(self, kind: str, start: int, end: int, depth: int) -> bytes:
        if kind == "tensor":
            return self._tensor(start, end)
        if depth > self._deepest:
            raise TooDeepError
        data, children = self._data, _FIELDS_TO_TENSORS[kind]
        pieces: list[bytes] = []
        copied = at = start
        payloads_before = len(self.payloads)
        while (at := self._skip_short(at, end)) < end:
            record = at
            tag, contents, at = self.record(at, end)
            if at - contents > LARGE and tag & 7 == _SIZED and tag >> 3 in children:
                if (kind, tag >> 3) in _SINGLE and self._is_repeated(tag, start, end):
                    del self.payloads[payloads_before:]
                    return data[start:end]
                inner = self.message(children[tag >> 3], contents, at, depth + 1)
                pieces += (data[copied:record], varint(tag), varint(len(inner)), inner)
                copied = at
        pieces.append(data[copied:end])
        return b"".join(pieces)

    def _skip_short(self, at: int, end: int) -> int:
        """Step over well-formed length-delimited records that are not large, as nearly all nodes are."""
        data, last = self._data, end - 2
        while at < last and data[at] in _SHORT_TAGS:
            length = data[at + 1]
            if length <= 0x7F:
                stop = at + 2 + length
            elif (high := data[at + 2]) <= 0x7F:
                stop = at + length + (high << 7) - 125  # Three bytes of head, less the continuation bit.
            else:
                break
            if stop > end or stop - at > LARGE:
                break
            at = stop
        return at

    def _is_repeated(self, tag: int, start: int, end: int) -> bool:
        return sum(field == tag >> 3 for field, *_ in records(self._data, start, end)) > 1

    def _tensor(self, start: int, end: int) -> bytes:
        data = self._data
        kept: list[bytes] = []
        spans: list[Span] = []
        at = start
        while at < end:
            record = at
            tag, contents, at = self.record(at, end)
            field = tag >> 3
            if field == _DATA_LOCATION and data[record:at] != _DEFAULT_LOCATION:
                return data[start:end]
            if field not in _DATA_FIELDS or tag & 7 not in (_SIZED, _DATA_FIELDS[field]):
                kept.append(data[record:at])
            elif data[record] != tag or (spans and (field != spans[0].field or field == RAW_DATA)):
                # An overlong tag, data in two fields, or raw data that replaces other raw data.
                return data[start:end]
            elif tag & 7 == _SIZED and field != STRING_DATA:
                self._require_whole_elements(_DATA_FIELDS[field], contents, at)
                spans.append(Span(field, contents, at - contents, True, at - contents))
            elif spans and _runs_up_to(last := spans[-1], record):
                content = last.content + at - contents
                spans[-1] = Span(field, last.offset, at - last.offset, False, content)
            else:
                spans.append(Span(field, record, at - record, False, at - contents))
        if sum(span.length for span in spans) <= LARGE:
            return data[start:end]
        if not self.payloads and isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_RANDOM"):
            # From here on the scan skips most bytes, and the system's read-ahead would fetch the weights.
            data.madvise(mmap.MADV_RANDOM)
        location = f"{MARK}{len(self.payloads)}".encode()
        self.payloads.append(tuple(spans))
        if _DEFAULT_LOCATION in kept:
            # The mark overwrites this field, and a saved copy must have it again.
            kept.append(sized_record(13, sized_record(1, _SAID_DEFAULT.encode())))
        kept.append(sized_record(13, sized_record(1, b"location") + sized_record(2, location)))
        kept.append(bytes([_DATA_LOCATION << 3, 1]))
        return b"".join(kept)

    def _require_whole_elements(self, wire_type: int, start: int, end: int) -> None:
        """Check that a packed field ends on an element boundary, as far as possible without reading it."""
        ends_in_varint = wire_type == _VARINT and end > start and self._data[end - 1] > 0x7F
        if ends_in_varint or (end - start) % _WIDTHS.get(wire_type, 1):
            raise MalformedError

    def record(self, start: int, end: int) -> tuple[int, int, int]:
        """Return the tag, content start and end of one record, or of a whole run of unpacked elements."""
        data = self._data
        tag = data[start]
        at = start + 1
        if tag > 0x7F:
            tag, at = self._varint(start, longest=5)
        wire_type = tag & 7
        if not 8 <= tag < 1 << 32:
            raise MalformedError
        if wire_type == _SIZED:
            length = data[at]
            if length <= 0x7F:
                at += 1
            elif data[at + 1] <= 0x7F:
                length = length & 0x7F | data[at + 1] << 7
                at += 2
            else:
                length, at = self._varint(at, longest=5)
            stop = at + length
        elif tag in _RUNS and (run := _RUNS[tag].match(data[start : min(end, start + _RUN_BYTES)])):
            stop = start + run.end()
        elif wire_type == _VARINT:
            stop = self._varint(at)[1]
        elif wire_type in _WIDTHS:
            stop = at + _WIDTHS[wire_type]
        elif wire_type == _GROUP:
            stop = self._group_end(at, end)
        else:
            raise MalformedError
        if stop > end:
            raise CutShortError if stop > len(data) else MalformedError
        return tag, at, stop

    def _group_end(self, at: int, end: int) -> int:
        """Find the end of a group.

        It is copied as an unknown field, and onnx then checks that its tags match.
        """
        depth = 1
        while depth:
            if (wire_type := self._data[at] & 7) in (_GROUP, _GROUP_END):
                depth += 1 if wire_type == _GROUP else -1
                at = self._varint(at)[1]
            else:
                at = self.record(at, end)[2]
        return at

    def _varint(self, start: int, longest: int = 10) -> tuple[int, int]:
        number = 0
        for place in range(longest):
            byte = self._data[start + place]
            number |= (byte & 0x7F) << 7 * place
            if byte <= 0x7F:
                return number, start + place + 1
        raise MalformedError


def _runs_up_to(span: Span, offset: int) -> bool:
    return not span.packed and span.offset + span.length == offset
