"""Describe the file's tensors, and locate their data on demand."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import tflite
from numpy.typing import NDArray

from viewer.errors import FetchError, ViewerError
from viewer.formats.document import TensorBytes
from viewer.formats.flatbuffer import DamagedError, Guard
from viewer.formats.tflite.sparse import Sparsity
from viewer.formats.tflite.tables import Span, Table, array_of, enum_names, inside, pick, span_of
from viewer.ir import Element, Storage, Tensor, ValueType
from viewer.ir.dtypes import BITS, DTYPE_NUMBERS, byte_size
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.sources import MemoryBytes, read_sample
from viewer.sources.files import DataFile

# LiteRT added the last four after the bindings were published.
_TYPES = {number: name.lower() for number, name in enum_names(tflite.TensorType).items()} | {
    19: "int2",
    20: "uint4",
    21: "float8_e4m3fn",
    22: "float8_e5m2",
}
_MOST_EXPANDED = 1 << 28
_VARIABLE = Storage("empty", problem="This is a variable. The runtime sets it, and the file holds no data.")
_EMPTY = Storage("empty", problem="The file gives this tensor's shape but no data.")


class Scales(NamedTuple):
    scales: NDArray[Any]
    zero_points: NDArray[Any]
    axis: int | None


class Tensors:
    def __init__(self, file: DataFile, guard: Guard, model: Table) -> None:
        self.file, self._guard = file, guard
        self.buffers = [self._buffer(each) for each in guard.items(model, "Buffers")]
        self.spans: dict[Tensor, Span] = {}
        self._sparse: dict[Tensor, Sparsity] = {}

    def _buffer(self, buffer: Table) -> Span:
        # A file of more than 2 GB keeps its data after the FlatBuffer. An offset of 1 is a placeholder.
        if buffer.Offset() > 1:
            return inside(self._guard, buffer.Offset(), buffer.Size())
        return span_of(self._guard, buffer, "Data")

    def data_of(self, stored: Table) -> Span:
        return pick(self.buffers, stored.Buffer(), "buffer") if stored.Buffer() else Span(0, 0)

    def value_type(self, stored: Table, *, marks_rank: bool) -> ValueType:
        """With `marks_rank`, the writer sets `has_rank`, which tells a scalar from an unknown rank."""
        dtype = _TYPES.get(stored.Type())
        if dtype in ("resource", "variant"):
            return ValueType("opaque", opaque_name=dtype)
        sizes = list(self._guard.numbers(stored, "ShapeSignature")) or list(
            self._guard.numbers(stored, "Shape")
        )
        if not sizes and marks_rank and not stored.HasRank():
            return ValueType("tensor", dtype)
        return ValueType("tensor", dtype, tuple(size if size >= 0 else None for size in sizes))

    def constant(self, stored: Table, name: str) -> Tensor:
        dtype = known if (known := _TYPES.get(stored.Type())) in DTYPE_NUMBERS else None
        shape, span = self._guard.numbers(stored, "Shape"), self.data_of(stored)
        if min(shape, default=0) < 0 or len(shape) > 64:
            raise DamagedError(f"the constant {name[:80]} has an impossible shape")
        tensor = Tensor(name, dtype, shape, span.length, Storage("inside", "", *span), lambda: None)
        tensor.elements = partial(self._elements, tensor)
        self.spans[tensor] = span
        needed = byte_size(dtype, tensor.count)
        if not span.length and tensor.count:
            tensor.storage, tensor.nbytes = (_VARIABLE, 0) if stored.IsVariable() else (_EMPTY, needed)
        elif dtype is None:
            problem = f"This tensor's element type, number {stored.Type()}, cannot be read."
            tensor.storage = Storage("inside", "", *span, problem)
        elif sparsity := stored.Sparsity():
            self._sparse[tensor] = Sparsity(self._guard, sparsity)
            tensor.stored_count = span.length * 8 // BITS.get(dtype, 8)
            tensor.metadata = {"sparsity": self._sparse[tensor].describe()}
        elif needed and span.length < needed:
            problem = f"The file gives this tensor {span.length:,} bytes, but it needs {needed:,}."
            tensor.storage = Storage("inside", "", *span, problem)
        elif needed:
            # The runtime accepts a buffer that is padded.
            tensor.nbytes, self.spans[tensor] = needed, Span(span.offset, needed)
            if len(shape) == 2 and tensor.count > FEW_ELEMENTS and not needed % tensor.count:
                tensor.sample = partial(self._sample, span.offset, needed // tensor.count)
        return tensor

    def scales(self, stored: Table, notes: dict[str, str]) -> Scales | None:
        """Read a tensor's quantisation parameters. What is not an affine mapping goes into `notes`."""
        if (table := stored.Quantization()) is None:
            return None
        if kind := table.DetailsType():
            notes["quantisation"] = f"{'blockwise' if kind == 2 else 'custom'}; its scales are not applied"
            return None
        for field in ("Min", "Max"):
            if len(bounds := array_of(self._guard, table, field, "f")) == 1:
                notes[f"quantisation {field.lower()}"] = str(bounds[0])
        scales = array_of(self._guard, table, "Scale", "f")
        zero_points = array_of(self._guard, table, "ZeroPoint", "i")
        if not len(scales):
            return None
        shape = list(self._guard.numbers(stored, "Shape"))
        # Old converters gave a bias the axis of its layer's weights.
        axis = None if len(scales) == 1 else 0 if len(shape) == 1 else table.QuantizedDimension()
        fits = axis is None or (axis >= 0 and shape[axis : axis + 1] == [len(scales)])
        if not fits or len(zero_points) not in (1, len(scales)):
            notes["quantisation"] = (
                f"{len(scales)} scales and {len(zero_points)} zero points, which do not fit"
            )
            return None
        return Scales(scales, zero_points, axis)

    def raw_bytes(self, tensor: Tensor) -> TensorBytes | None:
        if tensor.storage.problem or tensor.dtype == "string":
            return None
        if (sparsity := self._sparse.get(tensor)) is None:
            return TensorBytes(self.file, *self.spans[tensor])
        width = BITS[tensor.dtype or ""] // 8
        if not width or tensor.count * width > _MOST_EXPANDED:
            raise ViewerError(
                "bad_tensor", "This sparse tensor is too large, or its type too narrow, to expand."
            )
        try:
            dense = sparsity.expand(self.file.read(*self.spans[tensor]), tensor.shape, width)
        except (ValueError, LookupError):
            raise _unfit("indices") from None
        return TensorBytes(MemoryBytes(dense), 0, len(dense))

    def strings(self, tensor: Tensor) -> list[str]:
        """Decode a string tensor: the count, the offset of each string and of the end, and then the text."""
        data = self.file.read(*self.spans[tensor])
        if len(data) >= 4 * (tensor.count + 2):
            count, *offsets = struct.unpack_from(f"<{tensor.count + 2}I", data)
            if count == tensor.count and offsets == sorted(offsets) and offsets[-1] <= len(data):
                return [data[start:end].decode("utf-8", "replace") for start, end in pairwise(offsets)]
        raise _unfit("strings")

    def _elements(self, tensor: Tensor) -> list[Element] | None:
        from onnx import TensorProto

        from viewer.formats.onnx.elements import decode

        if tensor.count > FEW_ELEMENTS or tensor.storage.problem or tensor.dtype is None:
            return None
        if not tensor.count:
            return []
        try:
            if (raw := self.raw_bytes(tensor)) is None:
                return [*self.strings(tensor)]
            data = bytes(raw.source.read(raw.offset, raw.length))
        except FetchError:
            raise
        except ViewerError:
            return None
        proto = TensorProto(dims=[tensor.count], data_type=DTYPE_NUMBERS[tensor.dtype], raw_data=data)
        return decode(proto, tensor.count)

    def _sample(self, offset: int, width: int, indices: Sequence[int]) -> list[bytes]:
        return read_sample(self.file, offset, width, indices)


def _unfit(parts: str) -> ViewerError:
    message = f"This tensor cannot be read: its {parts} do not fit its shape. Convert the model again."
    return ViewerError("bad_tensor", message)
