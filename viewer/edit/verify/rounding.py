"""Measures the difference between two outputs, and how much of it rounding can explain."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from viewer.formats.onnx import Source
from viewer.ir.dtypes import DTYPES
from viewer.run.arrays import dtype_of
from viewer.run.distance import judge
from viewer.run.local_error import local_error
from viewer.run.records import Divergence
from viewer.tensors.elements import Array

_TOLERANCE = 1e-4
_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2}
"""Each tolerance is four units in the last place of its type."""


class NumericDifference(NamedTuple):
    error: float = 0.0
    """The relative error.

    It is infinite for another type or shape, or for a number that is no longer finite.
    """
    words: str = ""
    tolerance: float = _TOLERANCE
    compared: int = 0
    """How many elements had a value to compare."""

    @property
    def is_within_rounding(self) -> bool:
        return self.error <= self.tolerance


def coarsest_type(source: Source) -> str:
    """Returns the float type that limits the model's precision, whatever type its outputs are cast to."""
    casts = (node.attribute("to") for node in source.model.nodes if node.op_type == "Cast")
    used = {DTYPES.get(to.value) for to in casts if to and isinstance(to.value, int)}
    used.update(tensor.dtype for tensor in source.tensors.protos)
    used.update(value.declared.dtype for value in source.model.main.inputs if value.declared)
    return next((dtype for dtype in ("bfloat16", "float16") if dtype in used), "float32")


def difference(old: Any, new: Any, coarsest: str = "float32") -> NumericDifference:
    """Compares two tensors, or two sequences, maps or optionals of tensors."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return difference(np.array(list(old.values())), np.array([new[key] for key in old]), coarsest)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = [difference(*items, coarsest) for items in zip(old, new, strict=True)]
        worst = max(
            parts, key=lambda each: (not each.is_within_rounding, each.error), default=NumericDifference()
        )
        return worst._replace(compared=sum(each.compared for each in parts))
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        return _of_tensors(old, new, coarsest)
    if old is None and new is None:
        return NumericDifference()
    if isinstance(old, str | int | float) and isinstance(new, type(old)):
        return _of_tensors(np.array(old), np.array(new), coarsest)
    return NumericDifference(math.inf, "has other items")


def _of_tensors(old: Array, new: Array, coarsest: str) -> NumericDifference:
    dtype = dtype_of(old)
    if dtype != dtype_of(new):
        return NumericDifference(math.inf, f"is {dtype_of(new)}, and was {dtype}")
    if old.shape != new.shape:
        return NumericDifference(math.inf, f"has the shape {list(new.shape)}, and had {list(old.shape)}")
    if "float" not in dtype and "complex" not in dtype:
        count = int((old != new).sum())
        return NumericDifference(
            count / (old.size or 1), f"differs in {count:,} of {old.size:,} elements", 0, old.size
        )
    if old.tobytes() == new.tobytes():
        return NumericDifference(compared=int(np.isfinite(old).sum()))
    wide = np.complex128 if "complex" in dtype else np.float64
    with np.errstate(all="ignore"):
        before, after = old.astype(wide).ravel(), new.astype(wide).ravel()
    finite = np.isfinite(before)
    # Elements that are NaN in the original are ignored.
    if lost := int((finite & ~np.isfinite(after)).sum()):
        return NumericDifference(
            math.inf, f"is NaN or infinite in {lost:,} of {old.size:,} elements that were finite"
        )
    if lost := int((np.isinf(before) & (before != after)).sum()):
        return NumericDifference(math.inf, f"differs in {lost:,} of {old.size:,} elements that were infinite")
    before, after = before[finite], after[finite]
    judge(diff := Divergence("", "", None, "", ""), before, after, _TOLERANCE)
    whole = diff.relative_error or 0.0
    error = max(whole if math.isfinite(whole) else 0, local_error(old, new))
    words = f"differs by up to {diff.max_error or 0:.3g} (relative error {error:.2g})"
    return NumericDifference(
        error, words, max(_TOLERANCES.get(each, _TOLERANCE) for each in (dtype, coarsest)), before.size
    )
