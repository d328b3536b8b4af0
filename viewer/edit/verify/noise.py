"""Measures how sensitive a model is to rounding, by running it again with tiny changes."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from viewer.edit.verify.versions import Version
from viewer.edit.walk import tensors_in

_NUDGE = {"float32": 1e-5, "float16": 1e-3, "bfloat16": 8e-3}
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_MOST_SETTINGS = 8
"""A tensor this short is not changed, since it may decide a shape, as the scales of Resize do."""


class Noise:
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
            proto, random = self._version.copy_of_proto(), np.random.default_rng(seed)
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
