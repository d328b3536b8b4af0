"""Measures the difference between two outputs, and how much of it rounding can explain."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, numpy_helper

from viewer.edit.protos import copied
from viewer.edit.verify.versions import Version
from viewer.formats.onnx.walk import tensors_in
from viewer.run.arrays import dtype_of
from viewer.run.distance import judge, local_error
from viewer.run.records import Divergence
from viewer.tensors.elements import Array

_TOLERANCE = 1e-4
_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2}
"""Each tolerance is four units in the last place of its type."""
_NOISE_FACTOR = 5
"""A difference may be this many times the measured rounding noise, since that noise varies between runs."""
_MOST_NOISE = 0.02
"""Above this relative error, rounding noise could hide real damage."""
_NUDGE = {"float32": 1e-5, "float16": 1e-3, "bfloat16": 8e-3}
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_MOST_SETTINGS = 8
"""A tensor this short is not changed, since it may decide a shape, as the scales of Resize do."""


class NumericDifference(NamedTuple):
    error: float = 0.0
    """The relative error.

    It is infinite for another type or shape, or for a number that is no longer finite.
    """
    words: str = ""
    tolerance: float = _TOLERANCE
    compared: int = 0
    """How many elements had a value to compare."""
    norm_error: float | None = None
    """The relative L2 error of floats, which `viewer precision` reports too."""

    @property
    def is_within_rounding(self) -> bool:
        return self.error <= self.tolerance

    def severity(self) -> tuple[bool, float]:
        return not self.is_within_rounding, self.error

    def exceeds(self, noise: float) -> bool:
        """Tells whether the model's own rounding noise is too small to explain this difference."""
        return self.error > _NOISE_FACTOR * noise

    def may_hide_damage(self, noise: float) -> bool:
        return self.error > _MOST_NOISE or math.isinf(noise) or not self.tolerance


def difference(old: Any, new: Any, coarsest: str = "float32") -> NumericDifference:
    """Compares two tensors, or two sequences, maps or optionals of tensors."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return difference(np.array(list(old.values())), np.array([new[key] for key in old]), coarsest)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = [difference(*items, coarsest) for items in zip(old, new, strict=True)]
        worst = max(parts, key=NumericDifference.severity, default=NumericDifference())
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
        error, words, max(_TOLERANCES.get(each, _TOLERANCE) for each in (dtype, coarsest)), before.size, whole
    )


class Noise:
    """Measures how sensitive a model is to rounding, by running it again with tiny changes."""

    def __init__(self, version: Version) -> None:
        self._version = version

    def reruns(self, feed: dict[str, Any]) -> list[dict[str, Any]]:
        """Returns the outputs of runs with slightly changed inputs or weights, and with the runtime's
        fusions.
        """
        version, random = self._version, np.random.default_rng(0)
        feeds = [{name: self._nudged(value, random) for name, value in feed.items()} for _ in range(3)]
        outcomes = [version.run(each) for each in feeds] if any(map(_is_float, feed.values())) else []
        outcomes += [each.run(feed) for each in self._with_nudged_weights]
        outcomes.append(version.run(feed, optimised=True))
        return [outcome.value for outcome in outcomes if outcome.is_ok]

    @cached_property
    def _with_nudged_weights(self) -> list[Version]:
        """Returns copies with slightly changed weights, which matter for a model that takes only token ids.

        Only the small weights are changed: they are in memory, and they are enough.
        """
        found = []
        for seed in range(2):
            proto, random = copied(self._version.proto), np.random.default_rng(seed)
            for tensor in tensors_in(proto):
                if tensor.data_type in _FLOATS and tensor.data_location != TensorProto.EXTERNAL:
                    with suppress(ValueError):  # Its data may not fit its shape, if nothing reads it.
                        if (array := numpy_helper.to_array(tensor)).size > _MOST_SETTINGS:
                            tensor.CopyFrom(numpy_helper.from_array(self._nudged(array, random), tensor.name))
            if proto != self._version.proto:
                found.append(self._version.changed(proto))
        return found

    def _nudged(self, value: Any, random: np.random.Generator) -> Any:
        """Changes the last digits of floats.

        Whole numbers stay the same, since they may be masks or sizes.
        """
        if not _is_float(value):
            return value
        wide, most = value.astype(np.float64), _NUDGE[self._version.coarsest]
        with np.errstate(all="ignore"):
            factors = 1 + random.uniform(-most, most, value.shape) * (wide % 1 != 0)
            return np.asarray(wide * factors).astype(value.dtype)


def _is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray) and "float" in value.dtype.name
