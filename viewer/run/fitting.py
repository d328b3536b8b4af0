"""Converts a given array to its input's shape and element type, or says why that cannot be done."""

from __future__ import annotations

import numpy as np

from viewer.ir import Value
from viewer.ir.text import type_text
from viewer.run.array_files import refusal
from viewer.run.arrays import dtype_of, numpy_dtype, widened
from viewer.runtimes.exchange import BEYOND_NUMPY
from viewer.tensors.elements import Array


def fitted(value: Value, array: Array, origin: str, is_resized: bool) -> tuple[Array, str]:
    """Returns the array to feed, and its origin with a note on any conversion."""
    declared = value.declared
    if declared and declared.kind == "optional":
        declared = declared.element
    if array.dtype.type is np.void:
        array = _typed(array, (declared and declared.dtype) or "", origin)
        origin += f", read as {dtype_of(array)}"
    if declared is None:
        return array, origin
    found = f"{dtype_of(array)}{list(array.shape)}"
    misfit = f"{origin} holds {found}, but the input {value.name} is {type_text(declared)}."
    if declared.kind != "tensor":
        raise refusal(f"{misfit} Only a dense tensor can come from a file.")
    if declared.shape is not None:
        if array.size == 1 and declared.shape in ((), (1,)):
            array = array.reshape((1,) * len(declared.shape))
        elif array.ndim == 1 and declared.shape[1:] == (1,):
            array = array.reshape(-1, 1)
        pairs = zip(declared.shape, array.shape, strict=False)
        differs = not is_resized and any(isinstance(dim, int) and 0 <= dim != size for dim, size in pairs)
        if differs or len(declared.shape) != array.ndim:
            raise refusal(f"{misfit} Save it in that shape.")
    if not declared.dtype or declared.dtype == dtype_of(array):
        return array, origin
    if "string" in (declared.dtype, dtype_of(array)) or array.dtype.kind == "c":
        raise refusal(f"{misfit} Its elements do not fit that type: convert it first.")
    given = widened(array)
    with np.errstate(all="ignore"):
        converted = given.astype(numpy_dtype(declared.dtype))
        result = widened(converted)
        # Either comparison alone can be fooled: one by rounding to float64, the other by wrapping.
        kept = ((result == given) & (result.real.astype(given.dtype) == given)) | np.isnan(given + result)
        kept &= np.isnan(given) == np.isnan(result)
    origin += f", converted from {dtype_of(array)}"
    if kept.all():
        return converted, origin
    if given.dtype.kind == "f" and result.dtype.kind in "fc":
        kept = np.isfinite(result) == np.isfinite(given)
        if kept.all():
            return converted, f"{origin} with rounding"
    raise refusal(
        f"{misfit} Its elements do not fit that type: {given[~kept][0].item()} would become "
        f"{result[~kept][0].item()}. If that is what you want, convert it first."
    )


def _typed(array: Array, dtype: str, origin: str) -> Array:
    """Restores a type from ml_dtypes, which NumPy saves without its name. Only bfloat16 has two bytes."""
    if array.itemsize == numpy_dtype("bfloat16").itemsize:
        return array.view(numpy_dtype("bfloat16"))
    if BEYOND_NUMPY.search(dtype) and numpy_dtype(dtype).itemsize == array.itemsize:
        return array.view(numpy_dtype(dtype))
    raise refusal(
        f"{origin} does not say what type its elements have. "
        "Convert it before you save it: x.astype('float32')."
    )
