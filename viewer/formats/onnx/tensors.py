"""Build the IR's Tensors from TensorProtos, and locate their data on demand."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

from google.protobuf.message import DecodeError
from onnx import SparseTensorProto, TensorProto

from viewer.errors import FetchError, ViewerError
from viewer.formats.document import TensorBytes
from viewer.formats.onnx import wire
from viewer.formats.onnx.elements import decode
from viewer.formats.onnx.fields import pairs, text
from viewer.ir import Element, Storage, Tensor
from viewer.ir.dtypes import DTYPES, byte_size
from viewer.ir.tensor import FEW_ELEMENTS, LEFT_OUT, LEFT_OUT_LOCATION
from viewer.sources import MemoryBytes, read_sample
from viewer.sources.files import DataFile, ExternalFiles

_INSIDE = Storage()
_EMPTY = Storage("empty", problem="The file gives this tensor's shape but no data.")
_TYPED = ("float_data", "int64_data", "int32_data", "double_data", "uint64_data", "string_data")
_ZEROS: dict[str | None, Element] = {"string": "", "bool": False}


class Tensors:
    def __init__(self, own: DataFile, payloads: list[wire.Payload], files: ExternalFiles) -> None:
        self.own = own
        """The model file, which holds the payloads."""
        self.files = files
        self.protos: dict[Tensor, TensorProto | SparseTensorProto] = {}
        self.payloads = payloads
        self._by_mark = {f"{wire.MARK}{number}": spans for number, spans in enumerate(payloads)}

    def for_copy(self) -> Tensors:
        """Return an empty set of tensors for a copy of the model, whose data is in the same files."""
        return Tensors(self.own, self.payloads, self.files)

    def expect(self, protos: Iterable[TensorProto]) -> None:
        """Announce the data files of tensors that are about to be built."""
        external = (each for each in protos if each.data_location == TensorProto.EXTERNAL)
        locations = (
            pairs(each.external_data).get("location", "") for each in external if not self.payload(each)
        )
        self.files.expect(each for each in locations if each != LEFT_OUT_LOCATION)

    def dense(self, proto: TensorProto) -> Tensor:
        dtype, shape, count, nbytes = _measured(proto.data_type, *proto.dims[:])
        storage = self._storage(proto, count, nbytes)
        if dtype == "string":
            nbytes = self._string_bytes(proto)
        elements = partial(Tensors._elements, self, proto, count, storage)
        tensor = Tensor(text(proto.name), dtype, shape, nbytes, storage, elements)
        if doc := proto.doc_string:
            tensor.doc = text(doc)
        if proto.metadata_props:
            tensor.metadata = pairs(proto.metadata_props)
        if len(shape) == 2 and count > FEW_ELEMENTS and nbytes and not nbytes % count:
            tensor.sample = partial(self._sample, tensor, nbytes // count)
        self.protos[tensor] = proto
        return tensor

    def sparse(self, proto: SparseTensorProto) -> Tensor:
        """Build a sparse Tensor. Its size in bytes is that of the stored values plus their indices."""
        values, indices = self.dense(proto.values), self.dense(proto.indices)
        shape = tuple(proto.dims)
        tensor = Tensor(
            values.name,
            values.dtype,
            shape,
            None if values.nbytes is None else values.nbytes + (indices.nbytes or 0),
            values.storage,
            partial(_scatter, values, indices, shape),
            values.count if values.shape else 0,
            values.doc,
            values.metadata,
        )
        self.protos[tensor] = proto
        return tensor

    def payload(self, proto: TensorProto) -> wire.Payload | None:
        """Return the byte ranges of the model file that hold this tensor's data, if the scan skipped it."""
        entries = proto.external_data
        return self._by_mark.get(entries[-1].value) if entries else None

    def raw_bytes(self, tensor: Tensor) -> TensorBytes | None:
        """Locate a dense tensor's raw data, or return None if its elements are in a typed field."""
        proto, storage = self.protos[tensor], tensor.storage
        if tensor.dtype == "string" or isinstance(proto, SparseTensorProto):
            return None
        if storage.kind == "external":
            file = self.files.find(storage.location)
            return (
                None if isinstance(file, str) else TensorBytes(file, storage.offset or 0, tensor.nbytes or 0)
            )
        if (spans := self.payload(proto)) and spans[0].field == wire.RAW_DATA:
            return TensorBytes(self.own, spans[0].offset, spans[0].length)
        if not proto.HasField("raw_data"):
            return None
        data = MemoryBytes(proto.raw_data)
        return TensorBytes(data, 0, data.size)

    def filled(self, proto: TensorProto, storage: Storage) -> TensorProto | None:
        """Return the TensorProto with all its data in memory, or None if the data cannot be read."""
        if storage.problem:
            return None
        if proto.data_location != TensorProto.EXTERNAL:
            return proto
        whole = TensorProto(dims=proto.dims, data_type=proto.data_type)
        try:
            if payload := self.payload(proto):
                for span in payload:
                    data = self.own.read(span.offset, span.length)
                    whole.MergeFromString(wire.sized_record(span.field, data) if span.packed else data)
            elif isinstance(file := self.files.find(storage.location), DataFile):
                needed = byte_size(DTYPES.get(proto.data_type), math.prod(proto.dims))
                whole.raw_data = file.read(storage.offset or 0, max(needed or 0, 0))
        except FetchError:
            raise
        except (ViewerError, DecodeError):
            return None
        return whole

    def whole(self, proto: TensorProto) -> TensorProto | None:
        """Load a tensor's data like `filled`, for a TensorProto that may not be part of the Model."""
        storage = self.storage(proto)
        return proto if storage is _EMPTY else self.filled(proto, storage)

    def storage(self, proto: TensorProto) -> Storage:
        count = math.prod(proto.dims)
        return self._storage(proto, count, byte_size(DTYPES.get(proto.data_type), count))

    def _elements(self, proto: TensorProto, count: int, storage: Storage) -> list[Element] | None:
        whole = self.filled(proto, storage) if 0 <= count <= FEW_ELEMENTS else None
        return None if whole is None else decode(whole, count)

    def _sample(self, tensor: Tensor, width: int, indices: Sequence[int]) -> list[bytes]:
        raw = None if tensor.storage.problem else self.raw_bytes(tensor)
        if raw is None or raw.length != tensor.nbytes:
            return []
        return read_sample(raw.source, raw.offset, width, indices)

    def _storage(self, proto: TensorProto, count: int, nbytes: int | None) -> Storage:
        if proto.data_location != TensorProto.EXTERNAL:
            has_data = proto.HasField("raw_data") or any(getattr(proto, name) for name in _TYPED)
            return _INSIDE if has_data or count == 0 else _EMPTY
        if payload := self.payload(proto):
            return Storage("inside", "", payload[0].offset, sum(span.length for span in payload))
        return self._external(pairs(proto.external_data), nbytes)

    def _external(self, entries: dict[str, str], nbytes: int | None) -> Storage:
        location = entries.get("location", "")
        if location == LEFT_OUT_LOCATION:
            return Storage("empty", problem=LEFT_OUT)
        try:
            offset = int(entries.get("offset") or 0)
            length = int(entries["length"]) if entries.get("length") else nbytes
        except ValueError:
            offset, length = -1, None
        if offset < 0 or (length or 0) < 0:
            problem = f"The offset or length of this tensor in {location} is not a valid number."
            return Storage("external", location, problem=problem)
        file = self.files.find(location)
        problem = file if isinstance(file, str) else ""
        end = offset + max(length or 0, nbytes or 0)
        if isinstance(file, DataFile) and end > file.size:
            self.files.missing[location] = None
            problem = (
                f"{location} is too short: it has {file.size:,} bytes and this tensor ends at "
                f"{end:,}. Download or export it again."
            )
        elif length and nbytes and length < nbytes:
            problem = f"The model gives this tensor {length:,} bytes, but it needs {nbytes:,}."
        return Storage("external", location, offset, length, problem)

    def _string_bytes(self, proto: TensorProto) -> int:
        left_out = sum(span.content for span in self.payload(proto) or () if span.field == wire.STRING_DATA)
        return left_out + sum(map(len, proto.string_data))


@lru_cache(maxsize=1024)
def _measured(data_type: int, *shape: int) -> tuple[str | None, tuple[int, ...], int, int | None]:
    """Return a tensor's element type, shape, number of elements and size in bytes."""
    dtype, count = DTYPES.get(data_type), math.prod(shape)
    return dtype, shape, count, byte_size(dtype, count) if min(shape, default=0) >= 0 else None


def _scatter(values: Tensor, indices: Tensor, shape: Sequence[int]) -> list[Element] | None:
    count = math.prod(shape)
    stored, places = values.elements(), indices.elements()
    if not 0 <= count <= FEW_ELEMENTS or stored is None or places is None:
        return None
    is_flat = len(indices.shape) == 1
    sizes = [count] if is_flat else shape
    if len(places) != len(stored) * len(sizes):
        return None
    dense = [_ZEROS.get(values.dtype, 0.0 if "float" in (values.dtype or "") else 0)] * count
    coordinates = iter(places)
    for element in stored:
        flat = 0
        for size, place in zip(sizes, coordinates, strict=False):
            if not isinstance(place, int) or not 0 <= place < size:
                return None
            flat = flat * size + place
        dense[flat] = element
    return dense
