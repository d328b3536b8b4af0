"""Open the elements of a stored tensor, or of a number or list in an attribute."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

from onnx import SparseTensorProto, TensorProto, helper

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.formats.onnx import Source, require_onnx
from viewer.formats.onnx.elements import Floats
from viewer.ir import Attribute, Tensor
from viewer.ir.dtypes import BITS, byte_size
from viewer.tensors.elements import Elements, HeldElements, damaged
from viewer.tensors.encodings import Entries, HeldEntries, RawElements, TypedElements
from viewer.tensors.file_entries import FileEntries
from viewer.tensors.sparse import SparseElements

_PLAIN_TYPES = {"float": "float32", "int": "int64", "string": "string"}


def stored_elements(document: Document, held: Tensor | Attribute) -> Elements:
    """Open stored data for reading. Raise ViewerError if the data is missing or does not fit the shape."""
    if isinstance(held, Attribute):
        dtype, value = _PLAIN_TYPES[held.type.removesuffix("s")], held.value
        if not held.type.endswith("s"):
            return HeldElements(dtype, (), [value])
        return HeldElements(dtype, (len(value),), value.stored if isinstance(value, Floats) else value)
    if held.stored_count is None:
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
        _check_length(dtype, tensor.count, raw.length)
        return RawElements(dtype, shape, raw.source, raw.offset)
    if storage.kind == "external":
        raise damaged(f"strings cannot be kept in {storage.location}")
    return TypedElements(dtype, shape, _typed_entries(require_onnx(document), tensor))


def _typed_entries(source: Source, tensor: Tensor) -> Entries:
    """Open the typed field of an ONNX tensor, such as `float_data`, in memory or in the file."""
    proto = cast(TensorProto, source.tensor_proto(tensor))
    field = helper.tensor_dtype_to_field(proto.data_type)
    if not (spans := source.tensors.payload(proto)):
        return HeldEntries(getattr(proto, field))
    number = TensorProto.DESCRIPTOR.fields_by_name[field].number
    return FileEntries(source.tensors.own, field, [span for span in spans if span.field == number])


def _check_length(dtype: str, count: int, length: int) -> None:
    needed = byte_size(dtype, count) or 0
    # Writers may pad packed types.
    if length < needed or (length > needed and BITS[dtype] >= 8):
        raise damaged(f"its shape needs {needed:,} bytes, and the file has {length:,}")
