"""Open stored data, and decode its elements from raw bytes or from one of a TensorProto's typed fields."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import ml_dtypes
import numpy as np
from google.protobuf.message import DecodeError
from onnx import SparseTensorProto, TensorProto, helper

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.formats.onnx import Source, require_onnx, wire
from viewer.formats.onnx.elements import Floats
from viewer.formats.onnx.fields import text
from viewer.ir import Attribute, Tensor
from viewer.ir.constants import literal_tensor
from viewer.ir.dtypes import BITS, byte_size
from viewer.sources import ByteSource
from viewer.tensors.elements import Array, Elements, HeldElements, SparseElements, Work, damaged, numpy_type

_BLOCK_BYTES = 1 << 16
_FIXED_BYTES = {"float_data": 4, "double_data": 8}
_LONGEST_VARINT = 10
_MALFORMED = "its stored entries are malformed"
_NORMAL_FLOAT4 = (
    *(-1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1),
)


def stored_elements(document: Document, held: Tensor | Attribute) -> Elements:
    """Open stored data for reading. Raise ViewerError if the data is missing or does not fit the shape."""
    if isinstance(held, Attribute):
        dtype, shape, flat = literal_tensor(held)
        return HeldElements(dtype, shape, flat.stored if isinstance(flat, Floats) else flat)
    document = document.as_onnx or document
    if held.stored_count is None or document.model.dialect:  # Such a format expands its own sparse tensors.
        return _dense(document, held)
    source = require_onnx(document)
    proto = cast(SparseTensorProto, source.tensor_proto(held))
    _check_shape(held.shape)
    parts = proto.values, proto.indices
    described = {id(part): tensor for tensor, part in source.tensors.protos.items()}
    values, indices = (_dense(source, described[id(part)]) for part in parts)
    return SparseElements(held.shape, values, indices)


def _check_shape(shape: Sequence[int]) -> None:
    if min(shape, default=0) < 0 or math.prod(shape) >= 1 << 63:
        raise damaged("its shape has a negative size, or more elements than can be counted")


def _dense(document: Document, tensor: Tensor) -> Elements:
    dtype, shape, storage = tensor.dtype, tensor.shape, tensor.storage
    if dtype is None and storage.problem and document.model.dialect:
        raise ViewerError("bad_tensor", storage.problem)
    if dtype is None:
        proto = cast(TensorProto, require_onnx(document).tensor_proto(tensor))
        raise ViewerError(
            "bad_tensor",
            f"This tensor cannot be read: its element type, number {proto.data_type}, is unknown. "
            "If a newer onnx wrote it, upgrade viewer. Otherwise export the model again.",
        )
    _check_shape(shape)
    if not tensor.count:
        return HeldElements(dtype, shape, ())
    if storage.problem:
        raise ViewerError("missing_data", storage.problem)
    if raw := document.tensor_bytes(tensor):
        needed = byte_size(dtype, tensor.count) or 0
        # Writers may pad packed types.
        if raw.length < needed or (raw.length > needed and BITS[dtype] >= 8):
            raise damaged(f"its shape needs {needed:,} bytes, and the file has {raw.length:,}")
        return RawElements(dtype, shape, raw.source, raw.offset)
    if (strings := document.tensor_strings(tensor)) is not None:
        return HeldElements(dtype, shape, strings)
    if storage.kind == "external":
        raise damaged(f"strings cannot be kept in {storage.location}")
    return TypedElements(dtype, shape, _typed_entries(require_onnx(document), tensor))


def _typed_entries(source: Source, tensor: Tensor) -> HeldEntries | FileEntries:
    """Open the typed field of an ONNX tensor, such as `float_data`, in memory or in the file."""
    proto = cast(TensorProto, source.tensor_proto(tensor))
    field = helper.tensor_dtype_to_field(proto.data_type)
    if not (spans := source.tensors.payload(proto)):
        return HeldEntries(getattr(proto, field))
    number = TensorProto.DESCRIPTOR.fields_by_name[field].number
    return FileEntries(source.tensors.own, field, [span for span in spans if span.field == number])


class RawElements(Elements):
    """Elements that are stored as raw little-endian bytes, from `offset` on."""

    def __init__(self, dtype: str, shape: Sequence[int], source: ByteSource, offset: int) -> None:
        super().__init__(dtype, shape)
        self._source, self._offset = source, offset

    def read(self, start: int, stop: int) -> Array:
        bits = BITS[self.dtype]
        # Eight elements of any width end on a whole byte.
        aligned = start - start % 8
        first, last = aligned * bits // 8, (stop * bits + 7) // 8
        data = np.frombuffer(self._source.read(self._offset + first, last - first), np.uint8)
        if bits < 8:
            codes = _unpacked(data, bits)
        elif _is_coded(self.dtype):
            codes = data.view(f"<u{bits // 8}")
        else:
            return data.view(numpy_type(self.dtype).newbyteorder("<"))[start - aligned :]
        return _lookup_table(self.dtype)[codes[start - aligned : stop - aligned]]


class HeldEntries:
    """The entries of a typed field, such as `float_data`, that is in memory."""

    def __init__(self, field: Sequence[Any]) -> None:
        self._field = field

    def prepare(self) -> Work[int]:
        yield from ()
        return len(self._field)

    def read(self, start: int, stop: int, dtype: np.dtype[Any]) -> Array:
        return np.array(self._field[start:stop], dtype)


class TypedElements(Elements):
    def __init__(self, dtype: str, shape: Sequence[int], entries: HeldEntries | FileEntries) -> None:
        super().__init__(dtype, shape)
        self._entries = entries
        self._per_entry = 8 // BITS[dtype] if BITS.get(dtype) in (2, 4) else 1
        self._parts = 2 if dtype.startswith("complex") else 1

    def prepare(self) -> Work[None]:
        found = yield from self._entries.prepare()
        needed = -(-self.count // self._per_entry) * self._parts
        if found != needed:
            raise damaged(f"its shape needs {needed:,} stored entries, and the file has {found:,}")

    def read(self, start: int, stop: int) -> Array:
        wanted, read = numpy_type(self.dtype), self._entries.read
        if self.dtype == "string":
            return np.array([text(each) for each in read(start, stop, wanted)], object)
        if self._parts == 2:
            return read(2 * start, 2 * stop, np.dtype(f"f{wanted.itemsize // 2}")).view(wanted)
        if self.dtype in ("float32", "float64", "uint64"):
            return read(start, stop, wanted)
        first, skipped = divmod(start, self._per_entry)
        whole = read(first, -(-stop // self._per_entry), np.dtype("u8" if self.dtype == "uint32" else "i8"))
        if self._per_entry > 1:
            whole = _unpacked(whole.astype(np.uint8), BITS[self.dtype])[skipped : skipped + stop - start]
        if _is_coded(self.dtype):
            values: Array = _lookup_table(self.dtype)[whole.astype(np.int32) & (1 << BITS[self.dtype]) - 1]
            return values
        return whole.astype(np.uint16).view(wanted) if self.dtype == "float16" else whole.astype(wanted)


def onnx_type(dtype: str) -> np.dtype[Any]:
    """Return the exact NumPy type, taken from ml_dtypes where NumPy lacks it."""
    return np.dtype(object if dtype == "string" else getattr(ml_dtypes, dtype, dtype))


def _is_coded(dtype: str) -> bool:
    return dtype == "bool" or numpy_type(dtype).name != dtype


@cache
def _lookup_table(dtype: str) -> Array:
    """Return a lookup table from each bit pattern of the type to its value."""
    bits = BITS[dtype]
    codes = np.arange(1 << bits, dtype=np.uint16 if bits > 8 else np.uint8)
    if dtype == "normalfloat4":
        return np.array(_NORMAL_FLOAT4, np.float32)
    if dtype == "bool" or dtype.startswith("uint"):
        return codes.astype(numpy_type(dtype))
    with np.errstate(invalid="ignore"):
        return codes.view(onnx_type(dtype)).astype(numpy_type(dtype))


def _unpacked(data: Array, bits: int) -> Array:
    """Split bytes into bit patterns of this width, lowest bits first. Single bits start with the highest."""
    if bits == 1:
        return np.unpackbits(data)
    if 8 % bits:
        triples = np.pad(data, (0, -len(data) % 3)).reshape(-1, 3).astype(np.uint32)
        data = triples[:, 0] | triples[:, 1] << 8 | triples[:, 2] << 16
    shifts = np.arange(0, 24 if 8 % bits else 8, bits, dtype=np.uint8)
    codes: Array = (data[:, None] >> shifts) & (1 << bits) - 1
    return codes.reshape(-1)


class FileEntries:
    """A typed field that is still in the file. Its entries vary in length, so it is indexed in blocks."""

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
        """Index the entries, and return their count."""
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
