"""Converts between NumPy arrays and the model's element types."""

from __future__ import annotations

from typing import Any

import numpy as np

from viewer.formats.document import Document
from viewer.formats.onnx.types import require_dtype
from viewer.ir import Value
from viewer.tensors.elements import Array, finish, numpy_type
from viewer.tensors.keys import held_by
from viewer.tensors.stored import onnx_type, stored_elements


def dtype_of(array: Array) -> str:
    return "string" if array.dtype.kind in "OUS" else array.dtype.name


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """Returns the NumPy dtype of an element type, from ml_dtypes if NumPy lacks it."""
    require_dtype(dtype)
    return onnx_type(dtype)


def widened(array: Array) -> Array:
    """Converts an array without loss to a dtype that is built into NumPy."""
    return array.astype(numpy_type(dtype_of(array)), copy=False)


def stored_array(source: Document, value: Value) -> Array | None:
    """Reads the array of an initializer or a Constant. Returns None for any other value."""
    if (held := held_by(value)) is None:
        return None
    elements = stored_elements(source, held)
    finish(elements.prepare())
    flat = np.empty(elements.count, numpy_type(elements.dtype))
    for start, chunk in elements.chunks():
        flat[start : start + len(chunk)] = chunk
    return flat.reshape(elements.shape)
