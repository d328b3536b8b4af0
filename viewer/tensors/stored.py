"""The elements of what a model stores: tensors, and the numbers and lists in attributes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from onnx import SparseTensorProto, TensorProto, helper

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.elements import Floats
from viewer.ir import Attribute, Tensor
from viewer.ir.dtypes import BITS, byte_size
from viewer.sources.files import DataFile
from viewer.tensors.elements import Elements, HeldElements, damaged
from viewer.tensors.encodings import Entries, HeldEntries, RawElements, TypedElements
from viewer.tensors.file_entries import FileEntries
from viewer.tensors.sparse import SparseElements

_RAW_DATA = 9
_PLAIN_TYPES = {"float": "float32", "int": "int64", "string": "string"}


def stored_elements(source: Source, held: Tensor | Attribute) -> Elements:
    """Raises ViewerError when the data is missing or does not fit the shape."""
    if isinstance(held, Attribute):
        dtype, value = _PLAIN_TYPES[held.type.removesuffix("s")], held.value
        if not held.type.endswith("s"):
            return HeldElements(dtype, (), [value])
        return HeldElements(dtype, (len(value),), value.stored if isinstance(value, Floats) else value)
    proto = source.tensor_proto(held)
    if not isinstance(proto, SparseTensorProto):
        return _dense(source, held, proto)
    _check_shape(held.shape)
    parts = proto.values, proto.indices
    described = {id(part): tensor for tensor, part in source.tensors.protos.items()}
    values, indices = (_dense(source, described[id(part)], part) for part in parts)
    return SparseElements(held.shape, values, indices)


def _check_shape(shape: Sequence[int]) -> None:
    if min(shape, default=0) < 0 or math.prod(shape) >= 1 << 63:
        raise damaged("its shape has a negative size, or more elements than can be counted")


def _dense(source: Source, tensor: Tensor, proto: TensorProto) -> Elements:
    dtype, shape, storage = tensor.dtype, tensor.shape, tensor.storage
    if dtype is None:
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
    own, spans = source.tensors.own, source.tensors.payload(proto)
    if storage.kind == "external":
        file = source.tensors.files.find(storage.location)
        if dtype == "string" or isinstance(file, str):
            raise damaged(f"strings cannot be kept in {storage.location}")
        return _in_file(dtype, shape, file, storage.offset or 0)
    if dtype != "string":
        if spans and spans[0].field == _RAW_DATA:
            _check_length(dtype, tensor.count, spans[0].length)
            return _in_file(dtype, shape, own, spans[0].offset)
        if proto.HasField("raw_data"):
            data = proto.raw_data
            _check_length(dtype, tensor.count, len(data))
            return RawElements(dtype, shape, lambda offset, length: data[offset : offset + length])
    field = helper.tensor_dtype_to_field(proto.data_type)
    entries: Entries = HeldEntries(getattr(proto, field))
    if spans:
        number = TensorProto.DESCRIPTOR.fields_by_name[field].number
        entries = FileEntries(own, field, [span for span in spans if span.field == number])
    return TypedElements(dtype, shape, entries)


def _in_file(dtype: str, shape: Sequence[int], file: DataFile, start: int) -> Elements:
    return RawElements(dtype, shape, lambda offset, length: file.read(start + offset, length))


def _check_length(dtype: str, count: int, length: int) -> None:
    needed = byte_size(dtype, count) or 0
    # Writers may pad packed types.
    if length < needed or (length > needed and BITS[dtype] >= 8):
        raise damaged(f"its shape needs {needed:,} bytes, and the file has {length:,}")
