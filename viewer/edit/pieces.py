"""Serialises a model as bytes and byte ranges, so that weights are copied without being loaded."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

from onnx import ModelProto, TensorProto

from viewer.edit.draft import Draft
from viewer.edit.protos import copied
from viewer.formats.onnx import wire
from viewer.formats.onnx.tensors import Tensors
from viewer.formats.onnx.walk import tensors_in
from viewer.sources.files import DataFile

RAW_DATA = 9
_PLAIN_BYTES = (4, RAW_DATA, 10)  # Packed floats and doubles have the same layout as raw data.
_CHUNK = 4 << 20
_SMALLEST_EXTERNAL = 1024  # The same threshold as onnx.save.
_PAGE = 4096
_ALIGNMENT = 64
_OF_THE_OLD_FILE = ("location", "offset", "length", "checksum", "basepath")


class ByteRange(NamedTuple):
    file: DataFile
    offset: int
    length: int


Piece = bytes | ByteRange


def size(pieces: Iterable[Piece]) -> int:
    return sum(piece.length if isinstance(piece, ByteRange) else len(piece) for piece in pieces)


def write(pieces: Iterable[Piece], output: BinaryIO) -> None:
    for piece in pieces:
        if isinstance(piece, ByteRange):
            for done in range(0, piece.length, _CHUNK):
                output.write(piece.file.read(piece.offset + done, min(_CHUNK, piece.length - done)))
        else:
            output.write(piece)


def record(field: int, contents: list[Piece]) -> list[Piece]:
    return [wire.record_head(field, size(contents)), *contents]


class Encoder:
    """Serialises a model with a placeholder for each large tensor, then replaces the placeholders with the
    data.
    """

    def __init__(self) -> None:
        self._mark = secrets.token_bytes(16)  # Random, so that no model can contain it.
        self._tensors: dict[bytes, list[Piece]] = {}

    def fill(self, tensor: TensorProto, field: int, records: list[Piece]) -> None:
        """Write `records` as this tensor's data. The tensor message becomes a placeholder."""
        rest = tensor.SerializeToString()
        # Keep the fields in numeric order, so that an unchanged model is the same byte for byte.
        at = next(
            (start for each, start, _, _ in wire.records(rest, 0, len(rest)) if each > field), len(rest)
        )
        tensor.Clear()
        tensor.raw_data = self._mark + str(len(self._tensors)).encode()
        self._tensors[tensor.SerializeToString()] = [rest[:at], *records, rest[at:]]

    def pieces(self, model: ModelProto) -> list[Piece]:
        data = model.SerializeToString()
        return self._message(data, 0, len(data))

    def _message(self, data: bytes, start: int, end: int) -> list[Piece]:
        # The reader rejects graphs that are nested deeply enough to overflow this recursion.
        if end - start < 64 and data[start:end] in self._tensors:
            return self._tensors[data[start:end]]
        pieces: list[Piece] = []
        copied, placeholder = start, data.find(self._mark, start, end)
        for field, head, contents, stop in wire.records(data, start, end):
            if placeholder < 0:
                break
            if placeholder < stop:
                pieces += [data[copied:head], *record(field, self._message(data, contents, stop))]
                copied, placeholder = stop, data.find(self._mark, stop, end)
        return [*pieces, data[copied:end]]


def restore_payload(encoder: Encoder, tensors: Tensors, tensor: TensorProto) -> None:
    """Write the data that the reader skipped in this tensor, if any, exactly as the file has it."""
    if payload := tensors.payload(tensor):
        wire.unmark(tensor)
        encoder.fill(tensor, payload[0].field, payload_records(tensors, payload))


def payload_records(tensors: Tensors, payload: wire.Payload) -> list[Piece]:
    records: list[Piece] = []
    for span in payload:
        byte_range = ByteRange(tensors.own, span.offset, span.length)
        records += record(span.field, [byte_range]) if span.packed else [byte_range]
    return records


def plain_range(tensors: Tensors, payload: wire.Payload) -> ByteRange | None:
    """Return the payload's byte range if it has the layout of raw data, and otherwise None."""
    first = payload[0]
    is_plain = len(payload) == 1 and first.packed and first.field in _PLAIN_BYTES
    return ByteRange(tensors.own, first.offset, first.length) if is_plain else None


def external_range(tensors: Tensors, tensor: TensorProto) -> ByteRange | None:
    """Return the byte range of an external tensor, or None if its data file cannot be read."""
    storage = tensors.storage(tensor)
    if storage.problem or not isinstance(file := tensors.files.find(storage.location), DataFile):
        return None
    offset = storage.offset or 0
    return ByteRange(file, offset, file.size - offset if storage.length is None else storage.length)


def encode(draft: Draft, data_name: str, external: bool | None) -> tuple[list[Piece], list[Piece]]:
    """Return the pieces of the model file, and those of its data file."""
    proto = copied(draft.proto)
    tensors, encoder, data = draft.source.tensors, Encoder(), _DataFile(data_name)
    for tensor in list(tensors_in(proto)):
        if payload := tensors.payload(tensor):
            if external and (byte_range := plain_range(tensors, payload)):
                wire.unmark(tensor)
                data.add(tensor, byte_range)
            else:
                restore_payload(encoder, tensors, tensor)
        elif tensor.data_location == TensorProto.EXTERNAL:
            if (byte_range := external_range(tensors, tensor)) is None:
                continue
            if external is False or _is_small(tensor, byte_range.length):
                tensor.ClearField("external_data")
                tensor.ClearField("data_location")
                encoder.fill(tensor, RAW_DATA, record(RAW_DATA, [byte_range]))
            else:
                data.add(tensor, byte_range)
        elif len(raw := tensor.raw_data) > wire.LARGE:
            tensor.ClearField("raw_data")
            if external:
                data.add(tensor, raw)
            else:
                encoder.fill(tensor, RAW_DATA, record(RAW_DATA, [raw]))
    return encoder.pieces(proto), data.pieces


def _is_small(tensor: TensorProto, length: int) -> bool:
    """Tell whether to embed a tensor. ONNX Runtime cannot load a Reshape whose target shape is external."""
    may_hold_sizes = tensor.data_type in (TensorProto.INT64, TensorProto.INT32)
    return length < _SMALLEST_EXTERNAL or (may_hold_sizes and length <= wire.LARGE)


class _DataFile:
    def __init__(self, name: str) -> None:
        self.pieces: list[Piece] = []
        self._name = name
        self._end = 0
        self._offsets: dict[Piece, int] = {}  # Tensors that shared their bytes still share them.

    def add(self, tensor: TensorProto, piece: Piece) -> None:
        length = size([piece])
        if piece not in self._offsets:
            # Runtimes memory-map large tensors, which needs page alignment.
            padding = -self._end % (_PAGE if length > 16 * _PAGE else _ALIGNMENT)
            self.pieces += [bytes(padding), piece]
            self._offsets[piece] = self._end + padding
            self._end += padding + length
        others = [each for each in tensor.external_data if each.key not in _OF_THE_OLD_FILE]
        tensor.ClearField("external_data")
        for key, value in (("location", self._name), ("offset", self._offsets[piece]), ("length", length)):
            tensor.external_data.add(key=key, value=str(value))
        tensor.external_data.extend(others)
        tensor.data_location = TensorProto.EXTERNAL
