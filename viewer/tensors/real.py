"""Dequantise elements to their real values: (stored - zero point) * scale."""

from __future__ import annotations

import math

import numpy as np

from viewer.tensors.elements import Array, Elements, Work, numpy_type
from viewer.tensors.encodings import onnx_type
from viewer.tensors.quantisation import Quantisation


class RealElements(Elements):
    def __init__(self, stored: Elements, scale: Elements, zero: Elements | None, how: Quantisation) -> None:
        own_type = scale.dtype if scale.dtype in ("float16", "bfloat16") else "float32"
        super().__init__(how.dtype or own_type, stored.shape)
        self.stored, self.scale, self.zero, self.how = stored, scale, zero, how

    @property
    def step(self) -> float:
        is_even = self.scale.count == 1 and numpy_type(self.stored.dtype).kind in "iu"
        return abs(float(self.scale.read(0, 1)[0])) if is_even else 0

    def prepare(self) -> Work[None]:
        for part in filter(None, (self.stored, self.scale, self.zero)):
            yield from part.prepare()

    def read(self, start: int, stop: int) -> Array:
        return self._real(np.arange(start, stop), self.stored.read(start, stop))

    def take(self, places: Array) -> Array:
        return self._real(places, self.stored.take(places))

    def _real(self, places: Array, stored: Array) -> Array:
        with np.errstate(all="ignore"):
            steps = stored.astype(np.float32) - (self._factors(self.zero, places) if self.zero else 0)
            real: Array = steps * self._factors(self.scale, places)
            return real.astype(onnx_type(self.dtype)).astype(numpy_type(self.dtype))

    def _factors(self, factors: Elements, places: Array) -> Array:
        axis, block = self.how.axis, self.how.block
        if axis is None or factors.count == 1:
            return factors.read(0, 1).astype(np.float32)
        inner = math.prod(self.shape[axis + 1 :])
        outer, along = np.divmod(places // inner, self.shape[axis])
        if block:
            along = (outer * factors.shape[axis] + along // block) * inner + places % inner
        return factors.take(along).astype(np.float32)
