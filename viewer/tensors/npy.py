"""Write a slice of a tensor as a NumPy file, one piece at a time."""

from __future__ import annotations

import io
from typing import Any, NamedTuple

import numpy as np

from viewer.errors import ViewerError
from viewer.ir.text import bytes_text
from viewer.settings import MEGABYTE, Settings
from viewer.tensors.elements import Array, Elements, SparseElements, Work, numpy_type
from viewer.tensors.slices import TensorSlice
from viewer.tensors.statistics import counts_and_range

_PIECE_BYTES = 1 << 21


class Npy(NamedTuple):
    elements: Elements
    selection: TensorSlice
    dtype: np.dtype[Any]
    header: bytes
    step: int

    @property
    def size(self) -> int:
        return len(self.header) + self.selection.count * self.dtype.itemsize

    @property
    def pieces(self) -> int:
        return max(1, -(-self.selection.count // self.step))

    def piece(self, number: int) -> bytes:
        start, stop = number * self.step, min((number + 1) * self.step, self.selection.count)
        data = (
            self.selection.read(self.elements, start, stop).astype(self.dtype).tobytes()
            if start < stop
            else b""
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


def plan_npy(elements: Elements, selection: TensorSlice) -> Work[Npy]:
    dtype, step = numpy_type(elements.dtype).newbyteorder("<"), selection.step(elements)
    if elements.dtype == "string":
        lengths = yield from counts_and_range(elements, selection)
        for start in range(0, selection.count, step):
            require_whole_strings(selection.read(elements, start, min(start + step, selection.count)))
            yield start / selection.count
        dtype = np.dtype(f"<U{lengths.greatest or 1}")
    elif selection.is_whole:
        step *= 4
    size = selection.count * dtype.itemsize
    limit = Settings.from_environment().filled_mb
    if size > limit * MEGABYTE and (elements.dtype == "string" or isinstance(elements, SparseElements)):
        raise ViewerError(
            "too_large",
            f"Filled out with zeros, this would take {bytes_text(size)}; the limit is "
            f"{limit:,} MB. Download a slice of it, or raise VIEWER_FILLED_MB.",
        )
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": dtype.str, "fortran_order": False, "shape": selection.shape}
    )
    return Npy(
        elements, selection, dtype, header.getvalue(), max(1, min(step, _PIECE_BYTES // dtype.itemsize))
    )
