"""The contents of small tensors: numbers, formulas, and None for what is not known."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewer.shapes.facts import MOST_ELEMENTS, Fact
from viewer.shapes.formula import Formula, Size, lowest

Array = NDArray[np.object_]

FLOATS: dict[str, Any] = {"float32": np.float32, "float64": np.float64, "float16": np.float16}
_INTEGERS = {
    name: np.iinfo(name)
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
}
_HOLD_ANY_SIZE = ("int64", "int32", "float32", "float64")


@dataclass(frozen=True, slots=True)
class Quotient:
    """A formula divided by a number in floating point. A later Floor, Ceil or Cast makes it a size again."""

    above: Size
    below: int


def small(shape: Sequence[Size | None] | None) -> tuple[int, ...] | None:
    """Return the shape if all dims are numbers and the tensor is small enough to track its elements."""
    dims = tuple(dim for dim in shape or () if isinstance(dim, int) and 0 <= dim <= MOST_ELEMENTS)
    return (
        dims if shape is not None and len(dims) == len(shape) and math.prod(dims) <= MOST_ELEMENTS else None
    )


def array(fact: Fact) -> Array | None:
    """Return a small tensor's elements as an object array, or None if the tensor is not small."""
    if (shape := small(fact.shape)) is None:
        return None
    made = np.empty(math.prod(shape), object)
    if fact.elements is not None:
        made[:] = fact.elements
    return made.reshape(shape)


def known_array(fact: Fact) -> Array | None:
    return None if fact.elements is None else array(fact)


def flat(result: Any) -> tuple[Any, ...]:
    return tuple(np.asarray(result, object).ravel().tolist())


def converted(element: Any, dtype: str | None) -> Any:
    """Cast an element to a dtype. Return None if it would overflow or is not known."""
    if element is None:
        return None
    if isinstance(element, Quotient):
        if dtype in ("float32", "float64"):
            return element
        element = (
            element.above // element.below if lowest(element.above) >= 0 and dtype != "float16" else None
        )
        return None if dtype == "bool" else converted(element, dtype)
    if isinstance(element, Formula):
        return element if dtype in _HOLD_ANY_SIZE else True if dtype == "bool" and element.low > 0 else None
    if dtype == "bool":
        return bool(element)
    if dtype in FLOATS:
        with np.errstate(over="ignore"):
            return float(FLOATS[dtype](element))
    limits = _INTEGERS.get(dtype or "")
    return int(element) if limits is not None and limits.min <= element <= limits.max else None
