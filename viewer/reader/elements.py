"""The elements of small tensors, as Python values."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np
from onnx import TensorProto, numpy_helper

from viewer.model import Element
from viewer.reader.fields import text


def shortest_float32(number: float) -> float:
    """The shortest decimal that gives this float32 back."""
    return float(str(np.float32(number)))


class Floats(Sequence[float]):
    """A float32 list attribute. It may hold millions, so each is shortened when asked for."""

    __slots__ = ("_stored",)

    def __init__(self, stored: Sequence[float]) -> None:
        self._stored = stored

    def __len__(self) -> int:
        return len(self._stored)

    def __iter__(self) -> Iterator[float]:
        return map(shortest_float32, self._stored)

    @overload
    def __getitem__(self, index: int) -> float: ...
    @overload
    def __getitem__(self, index: slice) -> list[float]: ...
    def __getitem__(self, index: int | slice) -> float | list[float]:
        if isinstance(index, slice):
            return [shortest_float32(number) for number in self._stored[index]]
        return shortest_float32(self._stored[index])


def decode(proto: TensorProto, count: int) -> list[Element] | None:
    """The flat elements of a tensor that holds its own data; None if they do not fit its dims."""
    if proto.data_type == TensorProto.INT64 and len(raw := proto.raw_data) == 8 * count > 0:
        return list(struct.unpack(f"<{count}q", raw))
    if proto.data_type == TensorProto.STRING:
        strings = proto.string_data
        return [text(string) for string in strings] if len(strings) == count else None
    try:
        array = numpy_helper.to_array(proto).reshape(-1)
    except (ValueError, TypeError, KeyError, IndexError):
        return None
    return _python_values(array) if len(array) == count else None


def _python_values(array: np.ndarray[Any, Any]) -> list[Element]:
    name = array.dtype.name
    if name == "complex64":
        return [complex(shortest_float32(z.real), shortest_float32(z.imag)) for z in array]
    if name == "float16":
        # The shortest decimal for 65504 is 65500, which would mislead.
        return [float(x) if not math.isfinite(x) or x % 1 == 0 else float(str(x)) for x in array]
    if "float" in name and name != "float64":
        return [shortest_float32(number) for number in array.astype(np.float32)]
    if name in ("int4", "uint4", "int2", "uint2"):
        array = array.astype(np.int8)
    return list(array.tolist())
