"""A model's encoding as a list of pieces, so that weights go from file to file without being held."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

from onnx import ModelProto, TensorProto

from viewer.formats.onnx import wire
from viewer.formats.onnx.tensors import Tensors
from viewer.sources.files import DataFile

RAW_DATA = 9
_PLAIN_BYTES = (4, RAW_DATA, 10)  # Packed floats and doubles are laid out as raw data is.
_CHUNK = 4 << 20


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
    """Serialises a model with a ticket in place of each large tensor, then swaps the tickets back."""

    def __init__(self) -> None:
        self._mark = secrets.token_bytes(16)  # No model can hold it by chance or by design.
        self._tensors: dict[bytes, list[Piece]] = {}

    def fill(self, tensor: TensorProto, field: int, records: list[Piece]) -> None:
        """Has `records` written as this tensor's data. The message is of no other use afterwards."""
        rest = tensor.SerializeToString()
        # Fields in the order of their numbers, so that an unchanged model is the same byte for byte.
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
        # The reader refuses graphs nested deeply enough to trouble this recursion.
        if end - start < 64 and data[start:end] in self._tensors:
            return self._tensors[data[start:end]]
        pieces: list[Piece] = []
        copied, ticket = start, data.find(self._mark, start, end)
        for field, head, contents, stop in wire.records(data, start, end):
            if ticket < 0:
                break
            if ticket < stop:
                pieces += [data[copied:head], *record(field, self._message(data, contents, stop))]
                copied, ticket = stop, data.find(self._mark, stop, end)
        return [*pieces, data[copied:end]]


def restore_payload(encoder: Encoder, tensors: Tensors, tensor: TensorProto) -> None:
    """Has the data that the reader left out of this tensor, if any, written as it was."""
    if payload := tensors.payload(tensor):
        wire.unmark(tensor)
        encoder.fill(tensor, payload[0].field, payload_records(tensors, payload))


def payload_records(tensors: Tensors, payload: wire.Payload) -> list[Piece]:
    records: list[Piece] = []
    for span in payload:
        stretch = ByteRange(tensors.own, span.offset, span.length)
        records += record(span.field, [stretch]) if span.packed else [stretch]
    return records


def plain_stretch(tensors: Tensors, payload: wire.Payload) -> ByteRange | None:
    """Where the payload lies, if it is laid out as raw data is."""
    first = payload[0]
    is_plain = len(payload) == 1 and first.packed and first.field in _PLAIN_BYTES
    return ByteRange(tensors.own, first.offset, first.length) if is_plain else None


def external_stretch(tensors: Tensors, tensor: TensorProto) -> ByteRange | None:
    """None if its data file cannot be read."""
    storage = tensors.storage(tensor)
    if storage.problem or not isinstance(file := tensors.files.find(storage.location), DataFile):
        return None
    offset = storage.offset or 0
    return ByteRange(file, offset, file.size - offset if storage.length is None else storage.length)
