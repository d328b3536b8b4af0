"""Decode small tensors to Python values. The common types avoid NumPy, which is slow to import."""

from __future__ import annotations

import copy
import math
import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, overload

from onnx import TensorProto, numpy_helper

from viewer.formats.onnx.fields import text
from viewer.ir import Element
from viewer.ir.tensor import FEW_ELEMENTS

if TYPE_CHECKING:
    import numpy as np

_FLOAT32 = struct.Struct("<f")
_NORMAL = 2.0**-126, 2.0**128 - 2.0**104
_PLAIN: dict[int, tuple[str, str]] = {
    TensorProto.FLOAT: ("f", "float_data"),
    TensorProto.DOUBLE: ("d", "double_data"),
    TensorProto.INT64: ("q", "int64_data"),
    TensorProto.INT32: ("i", "int32_data"),
    TensorProto.INT8: ("b", ""),
    TensorProto.UINT8: ("B", ""),
    TensorProto.BOOL: ("?", ""),
}
"""For each type, its `struct` code and the typed field that holds its values unchanged, if any."""


def shortest_float32(number: float) -> float:
    """Return the shortest decimal number that converts back to the same float32."""
    if number == 0 or not math.isfinite(number):
        return float(number)
    if _NORMAL[0] <= abs(number) <= _NORMAL[1]:
        stored = _FLOAT32.pack(number)
        (exact,) = _FLOAT32.unpack(stored)
        # Floats are closer together below a power of two, so there the nearest decimal may not be the
        # shortest.
        is_lopsided = abs(math.frexp(exact)[0]) == 0.5
        for digits in (6, 7) if is_lopsided else (6, 7, 8, 9):
            if _FLOAT32.pack(short := float(f"{exact:.{digits}g}")) == stored:
                return short
    import numpy as np

    return float(str(np.float32(number)))


class Floats(Sequence[float]):
    """A float32 list attribute. It may hold millions of numbers, so each is shortened on access."""

    __slots__ = ("stored",)

    def __init__(self, stored: Sequence[float]) -> None:
        self.stored = stored

    def __len__(self) -> int:
        return len(self.stored)

    def __iter__(self) -> Iterator[float]:
        return map(shortest_float32, self.stored)

    @overload
    def __getitem__(self, index: int) -> float: ...
    @overload
    def __getitem__(self, index: slice) -> list[float]: ...
    def __getitem__(self, index: int | slice) -> float | list[float]:
        if isinstance(index, slice):
            return [shortest_float32(number) for number in self.stored[index]]
        return shortest_float32(self.stored[index])


def decode(proto: TensorProto, count: int) -> list[Element] | None:
    """Decode the flat elements of a tensor whose data is in memory.

    Return None if they do not fit its dims.
    """
    if (
        proto.data_type == TensorProto.FLOAT
        and 0 < count <= FEW_ELEMENTS
        and len(raw := proto.raw_data) == 4 * count
    ):
        return list(_few_floats(raw))
    if (plain := _plain_numbers(proto, count)) is not None:
        return list(map(shortest_float32, plain) if proto.data_type == TensorProto.FLOAT else plain)
    if proto.data_type == TensorProto.STRING:
        strings = proto.string_data
        return [text(string) for string in strings] if len(strings) == count else None
    if proto.HasField("segment"):
        # onnx refuses any segment, but one with all the elements is the whole tensor.
        proto = copy.copy(proto)
        proto.ClearField("segment")
    try:
        array = numpy_helper.to_array(proto).reshape(-1)
    except (ValueError, TypeError, KeyError, IndexError):
        return None
    return _python_values(array) if len(array) == count else None


@lru_cache(maxsize=1024)
def _few_floats(raw: bytes) -> tuple[float, ...]:
    """Repeated layers repeat their constants, and shortening is slow."""
    return tuple(map(shortest_float32, struct.unpack(f"<{len(raw) // 4}f", raw)))


def exact_numbers(proto: TensorProto, count: int) -> Sequence[Any]:
    """Decode the flat elements of a numeric tensor without shortening floats. Bad data raises ValueError."""
    if proto.data_type == TensorProto.FLOAT16 and len(raw := proto.raw_data) == 2 * count:
        return struct.unpack(f"<{count}e", raw)
    plain = _plain_numbers(proto, count)
    return numpy_helper.to_array(proto).ravel().tolist() if plain is None else plain


def _plain_numbers(proto: TensorProto, count: int) -> Sequence[Any] | None:
    if proto.data_type not in _PLAIN:
        return None
    code, field = _PLAIN[proto.data_type]
    if proto.HasField("raw_data"):
        layout, raw = f"<{count}{code}", proto.raw_data
        return struct.unpack(layout, raw) if len(raw) == struct.calcsize(layout) else None
    stored = getattr(proto, field, ())
    return stored if len(stored) == count else None


def _python_values(array: np.ndarray[Any, Any]) -> list[Element]:
    name = array.dtype.name
    if name == "complex64":
        return [complex(shortest_float32(z.real), shortest_float32(z.imag)) for z in array]
    if name == "float16":
        # The shortest decimal for 65504 is 65500, which would mislead.
        return [float(x) if not math.isfinite(x) or x % 1 == 0 else float(str(x)) for x in array]
    if "float" in name and name != "float64":
        return [shortest_float32(number) for number in array.astype("float32")]
    if name in ("int4", "uint4", "int2", "uint2"):
        array = array.astype("int8")
    return list(array.tolist())
