"""Mutate the encoding of a protobuf message, mostly in ways that are valid but unusual."""

from __future__ import annotations

import re
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from bench.fuzz.mutations import changed_bytes
from viewer.formats.onnx.wire import varint

_VARINT, _FIXED64, _SIZED, _GROUP, _GROUP_END, _FIXED32 = range(6)
_WIDTHS = {_FIXED32: 4, _FIXED64: 8}
_NUMBER = re.compile(rb"[\x80-\xff]*[\x00-\x7f]")
_NUMBERS = (*range(28), 127, 128, 2**31 - 1, 2**31, 2**32 + 1, 2**63 - 1, 2**63, 2**64 - 1)
_WORDS = (b"", b"x", b"w", b"location", b"offset", b"length", b"-1", b"9" * 30, b"If", b"\xff", b"../w")


class Record(NamedTuple):
    """One protobuf record. It is parsed without our scan, because the scan is the code under test."""

    field: int
    wire_type: int
    value: bytes
    whole: bytes


def changed_message(data: bytes, descriptor: Any, draw: Random) -> bytes:
    """Make one change at a random depth, and correct the lengths of the enclosing messages."""
    records = _split(data)
    if not records or draw.random() < 0.02:
        return changed_bytes(data, draw) if data else _new_field(descriptor, draw)
    at = draw.choices(range(len(records)), [len(each.whole) ** 0.7 for each in records])[0]
    record, pieces = records[at], [each.whole for each in records]
    field = descriptor.fields_by_number.get(record.field)
    if field and field.message_type and record.wire_type == _SIZED and draw.random() < 0.88:
        pieces[at] = _record(record.field, _SIZED, changed_message(record.value, field.message_type, draw))
    elif field and draw.random() < 0.7:
        pieces[at] = draw.choice(_REWRITES)(record, field, draw)
    else:
        added = draw.choice((_new_field, _new_field, _unknown_field))(descriptor, draw)
        pieces.insert(draw.randint(0, len(pieces)), added)
    return b"".join(pieces)


def _split(data: bytes) -> list[Record]:
    """Split a message into records. Bytes that cannot be parsed become the last record."""
    records, start = [], 0
    while found := _NUMBER.match(data, start):
        tag, contents = _value(found[0]), found.end()
        stop = contents + _WIDTHS.get(tag & 7, 0)
        if tag & 7 in (_VARINT, _SIZED):
            if not (number := _NUMBER.match(data, contents)):
                break
            stop = number.end()
            if tag & 7 == _SIZED:
                contents, stop = stop, stop + _value(number[0])
        if stop > len(data):
            break
        records.append(Record(tag >> 3, tag & 7, data[contents:stop], data[start:stop]))
        start = stop
    return [*records, Record(0, _GROUP, b"", data[start:])] if data[start:] else records


def _value(encoded: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(encoded[:10]))


def _record(field: int, wire_type: int, value: bytes) -> bytes:
    return varint(field << 3 | wire_type) + (varint(len(value)) if wire_type == _SIZED else b"") + value


def _wire_type(field: Any) -> int:
    """Return the wire type of one element of the field."""
    sized = dict.fromkeys((field.TYPE_STRING, field.TYPE_BYTES, field.TYPE_MESSAGE), _SIZED)
    wire_types = {field.TYPE_FLOAT: _FIXED32, field.TYPE_DOUBLE: _FIXED64, **sized}
    return wire_types.get(field.type, _VARINT)


def _some_value(wire_type: int, draw: Random) -> bytes:
    if wire_type == _VARINT:
        return varint(draw.choice((0, 1, draw.choice(_NUMBERS))))
    if wire_type == _SIZED:
        return draw.choice((*_WORDS, draw.randbytes(24)))
    return draw.randbytes(_WIDTHS.get(wire_type, 0))


def _new_field(descriptor: Any, draw: Random) -> bytes:
    field = draw.choice(descriptor.fields)
    if field.message_type:
        inner = [_new_field(field.message_type, draw) for _ in range(draw.randint(0, 2))]
        return _record(field.number, _SIZED, b"".join(inner))
    return _record(field.number, _wire_type(field), _some_value(_wire_type(field), draw))


def _unknown_field(descriptor: Any, draw: Random) -> bytes:
    """Add an unknown field. A known field number with another wire type is unknown too."""
    number = draw.choice((draw.choice(descriptor.fields).number, draw.choice((99, 2**29 - 1, 2**29, 0))))
    wire_type = draw.choice((_VARINT, _FIXED64, _SIZED, _FIXED32, _GROUP, _GROUP))
    if wire_type != _GROUP:
        return _record(number, wire_type, _some_value(wire_type, draw))
    inside = draw.choice((_new_field, _unknown_field))(descriptor, draw)
    return _record(number, _GROUP, inside) + _record(number + (draw.random() < 0.1), _GROUP_END, b"")


def _overlong(record: Record, _: Any, draw: Random) -> bytes:
    """Encode the tag, or the length or number after it, with more bytes than it needs."""
    first = _NUMBER.match(record.whole)
    assert first
    end = (draw.choice((first, _NUMBER.match(record.whole, first.end()))) or first).end()
    padding = b"\x80" * draw.choice((0, 0, 1, 2, 3, 4, 8, 9)) + draw.choice((b"\0", b"\0", b"\0", b"\x10"))
    return record.whole[: end - 1] + bytes([record.whole[end - 1] | 0x80]) + padding + record.whole[end:]


def _parts(record: Record, field: Any) -> list[bytes]:
    """Split a record's contents into message fields, packed list elements, or else single bytes."""
    if field.message_type:
        return [each.whole for each in _split(record.value)]
    if _wire_type(field) == _VARINT:
        return _NUMBER.findall(record.value)
    width = _WIDTHS.get(_wire_type(field), 1)
    return [record.value[at : at + width] for at in range(0, len(record.value), width)]


def _repacked(record: Record, field: Any, _: Random) -> bytes:
    if record.wire_type != _SIZED or _wire_type(field) == _SIZED:
        return _record(record.field, _SIZED, record.value)
    return b"".join(_record(record.field, _wire_type(field), part) for part in _parts(record, field))


def _in_two(record: Record, field: Any, draw: Random) -> bytes:
    """Split one record into two.

    A parser joins lists, merges single messages, and keeps the last of any other field.
    """
    parts = _parts(record, field)
    cut = draw.randint(0, len(parts))
    return b"".join(_record(record.field, _SIZED, b"".join(half)) for half in (parts[:cut], parts[cut:]))


def _other_value(record: Record, _: Any, draw: Random) -> bytes:
    value = draw.choice((_some_value(record.wire_type, draw), changed_bytes(record.value, draw)))
    return _record(record.field, record.wire_type, value)


_REWRITES: tuple[Callable[[Record, Any, Random], bytes], ...] = (
    _overlong,
    _repacked,
    _in_two,
    _other_value,
    lambda record, *_: record.whole * 2,
    lambda *_: b"",
)
