"""Decode elements from raw bytes, or from one of a TensorProto's typed fields."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import ml_dtypes
import numpy as np

from viewer.formats.onnx.fields import text
from viewer.ir.dtypes import BITS
from viewer.sources import ByteSource
from viewer.tensors.elements import Array, Elements, Work, damaged, numpy_type


class RawElements(Elements):
    """Elements that are stored as raw little-endian bytes, from `offset` on."""

    def __init__(self, dtype: str, shape: Sequence[int], source: ByteSource, offset: int) -> None:
        super().__init__(dtype, shape)
        self._source, self._offset = source, offset

    def read(self, start: int, stop: int) -> Array:
        bits = BITS[self.dtype]
        # Four elements of any width end on a whole byte.
        aligned = start - start % 4
        first, last = aligned * bits // 8, (stop * bits + 7) // 8
        data = np.frombuffer(self._source.read(self._offset + first, last - first), np.uint8)
        if bits < 8:
            codes = _unpacked(data, bits)
        elif _is_coded(self.dtype):
            codes = data.view(f"<u{bits // 8}")
        else:
            return data.view(numpy_type(self.dtype).newbyteorder("<"))[start - aligned :]
        return _lookup_table(self.dtype)[codes[start - aligned : stop - aligned]]


class Entries(Protocol):
    """The entries of a typed field, such as `float_data`."""

    def prepare(self) -> Work[int]:
        """Index the entries, and return their count."""

    def read(self, start: int, stop: int, dtype: np.dtype[Any]) -> Array: ...


class HeldEntries:
    def __init__(self, field: Sequence[Any]) -> None:
        self._field = field

    def prepare(self) -> Work[int]:
        yield from ()
        return len(self._field)

    def read(self, start: int, stop: int, dtype: np.dtype[Any]) -> Array:
        return np.array(self._field[start:stop], dtype)


class TypedElements(Elements):
    def __init__(self, dtype: str, shape: Sequence[int], entries: Entries) -> None:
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
    with np.errstate(invalid="ignore"):
        return (codes if dtype == "bool" else codes.view(onnx_type(dtype))).astype(numpy_type(dtype))


def _unpacked(data: Array, bits: int) -> Array:
    """Split bytes into bit patterns of this width, lowest bits first."""
    if bits == 6:
        triples = np.pad(data, (0, -len(data) % 3)).reshape(-1, 3).astype(np.uint32)
        data = triples[:, 0] | triples[:, 1] << 8 | triples[:, 2] << 16
    shifts = np.arange(0, 24 if bits == 6 else 8, bits, dtype=np.uint8)
    codes: Array = (data[:, None] >> shifts) & (1 << bits) - 1
    return codes.reshape(-1)
