"""A slice as a NumPy file, a piece at a time."""

from __future__ import annotations

import io
from typing import Any, NamedTuple

import numpy as np

from viewer.errors import ViewerError
from viewer.ir.text import bytes_text
from viewer.settings import MEGABYTE, Settings
from viewer.tensors.elements import Array, Elements, Work, numpy_type
from viewer.tensors.plane import Plane
from viewer.tensors.sparse import SparseElements
from viewer.tensors.statistics import survey

_PIECE_BYTES = 1 << 21


class Npy(NamedTuple):
    elements: Elements
    plane: Plane
    dtype: np.dtype[Any]
    header: bytes
    step: int

    @property
    def size(self) -> int:
        return len(self.header) + self.plane.count * self.dtype.itemsize

    @property
    def pieces(self) -> int:
        return max(1, -(-self.plane.count // self.step))

    def piece(self, number: int) -> bytes:
        start, stop = number * self.step, min((number + 1) * self.step, self.plane.count)
        data = (
            self.plane.read(self.elements, start, stop).astype(self.dtype).tobytes() if start < stop else b""
        )
        return data if number else self.header + data


def require_whole_strings(strings: Array) -> None:
    """Refuse strings that NumPy's fixed-width type would shorten."""
    if any(each.endswith("\0") for each in strings.flat):
        raise ViewerError(
            "cannot_write",
            "A string in this tensor ends with a NUL character, which a NumPy file cannot hold. "
            "Read the tensor with onnx or ONNX Runtime instead.",
        )


def plan_npy(elements: Elements, plane: Plane) -> Work[Npy]:
    dtype, step = numpy_type(elements.dtype).newbyteorder("<"), plane.step(elements)
    if elements.dtype == "string":
        lengths = yield from survey(elements, plane)
        for start in range(0, plane.count, step):
            require_whole_strings(plane.read(elements, start, min(start + step, plane.count)))
            yield start / plane.count
        dtype = np.dtype(f"<U{lengths.greatest or 1}")
    elif plane.is_whole:
        step *= 4
    size = plane.count * dtype.itemsize
    limit = Settings.from_environment().filled_mb
    if size > limit * MEGABYTE and (elements.dtype == "string" or isinstance(elements, SparseElements)):
        raise ViewerError(
            "too_large",
            f"Filled out with zeros, this would take {bytes_text(size)}; the limit is "
            f"{limit:,} MB. Download a slice of it, or raise VIEWER_FILLED_MB.",
        )
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": dtype.str, "fortran_order": False, "shape": plane.shape}
    )
    return Npy(elements, plane, dtype, header.getvalue(), max(1, min(step, _PIECE_BYTES // dtype.itemsize)))
