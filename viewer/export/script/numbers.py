"""Writes numbers as the shortest literals that give the same bits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewer.export.script.code import Code, call, filled, listed, literals

_NAMED = {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}


def has_literals(values: NDArray[Any]) -> bool:
    """Tell whether literals can express the values. No literal gives a NaN with a sign or a payload."""
    if values.dtype.kind != "f":
        return True
    nans = values[np.isnan(values)]
    return bool(nans.tobytes() == np.full_like(nans, np.nan).tobytes())


def to_literals(values: NDArray[Any]) -> list[str]:
    if values.dtype.kind != "f":
        return list(map(repr, values.ravel().tolist()))
    with np.errstate(all="ignore"):
        return [_float(value) for value in values.ravel()]


def array(values: NDArray[Any]) -> Code:
    words = to_literals(values)
    dtype = "bool" if values.dtype.kind == "b" else f"np.{values.dtype.name}"
    shape: Sequence[int] = values.shape
    if len(shape) < 2:
        return call("np.array", filled(words) if shape else words[0], dtype)
    if len(shape) == 2 and words:
        rows = (filled(words[at : at + shape[1]]) for at in range(0, len(words), shape[1]))
        return call("np.array", listed(rows), dtype)
    return call("np.reshape", call("np.array", filled(words), dtype), literals(shape))


def _float(value: np.floating[Any]) -> str:
    # Python reads a literal as a double first, and rounding twice can end on the neighbouring value.
    short = float(str(value))
    text = repr(short if type(value)(short) == value else float(value))
    return _NAMED.get(text, text)
