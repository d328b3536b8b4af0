"""The tensor that the tensor view shows: its name, its elements, and its real values if it is quantised."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.ir import Keys, Tensor, Value
from viewer.ir.constants import constant_data
from viewer.ir.dialect import Quantisation
from viewer.ir.dtypes import BITS
from viewer.ir.text import bytes_text
from viewer.tensors.elements import Array, Elements, HeldElements, SparseElements, Work, numpy_type
from viewer.tensors.keys import locate
from viewer.tensors.media import MediaContext
from viewer.tensors.n_bits import n_bits
from viewer.tensors.quantisation import find_quantisation
from viewer.tensors.stored import onnx_type, stored_elements


class Scaling(NamedTuple):
    axis: int | None
    block: int
    dtype: str | None
    source: str
    """Says where the scale comes from."""


class RealElements(Elements):
    """Dequantised elements: (stored - zero point) * scale."""

    def __init__(self, stored: Elements, scale: Elements, zero: Elements | None, how: Scaling) -> None:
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


@dataclass
class TensorView:
    name: str
    elements: Elements
    real: RealElements | None = None
    notes: tuple[str, ...] = ()
    siblings: int = 0
    media: MediaContext | None = None
    """Only a run's value has it."""
    packed: Elements | None = None
    """The tensor as it is stored, if `elements` are the numbers that were unpacked from it."""

    def prepare(self) -> Work[None]:
        yield from self.elements.prepare()
        try:
            yield from self.real.prepare() if self.real else ()
        except ViewerError as error:
            if error.code != "bad_tensor":
                raise
            self.real = None


def stored_view(source: Document, keys: Keys, key: str) -> TensorView:
    name, held, value, siblings = locate(keys, key)
    elements, notes = stored_elements(source, held), []
    if isinstance(held, Tensor):
        notes += [] if held.nbytes is None else [bytes_text(held.nbytes)]
        notes += [] if held.stored_count is None else [f"sparse, {held.stored_count:,} stored"]
        notes += [f"in {held.storage.location}"] if held.storage.location else []
    real = None
    # If the scale cannot be read, the stored values are still shown.
    with suppress(ViewerError):
        if value and (found := n_bits(source, value, elements)):
            how = Scaling(1, found.block, None, f"{found.scale_name}, as MatMulNBits uses it")
            real = RealElements(found.codes, found.scale, found.zero, how)
            notes.append(f"unpacked from uint8{list(elements.shape)}")
            return TensorView(name, found.codes, real, tuple(notes), siblings, packed=elements)
        real = _real(source, value, elements) if value else None
    return TensorView(name, elements, real, tuple(notes), siblings)


def _real(source: Document, value: Value, stored: Elements) -> RealElements | None:
    is_small_float = "float" in stored.dtype and BITS[stored.dtype] <= 8
    is_quantised = is_small_float or numpy_type(stored.dtype).kind in "iu"
    if not is_quantised or isinstance(stored, SparseElements):
        return None
    if dialect := source.model.dialect:
        if operands := dialect.scale_operands(value):
            return _with_broadcast_scale(source, stored, *operands)
        carried = dialect.quantisation(value)
        return _with_own_scale(stored, carried) if carried else None
    how = find_quantisation(value, stored.shape)
    if how is None:
        return None
    data = (part and constant_data(part, defaults="always") for part in (how.scale, how.zero_point))
    scale, zero = (stored_elements(source, held) if held else None for held in data)
    if scale is None or "float" not in scale.dtype or "float" not in (how.dtype or scale.dtype):
        return None
    scaling = Scaling(how.axis, how.block, how.dtype, f"{how.scale.name}, as {how.node.op_type} uses it")
    return RealElements(stored, scale, zero, scaling) if zero is None or zero.dtype == stored.dtype else None


def _with_broadcast_scale(
    source: Document, stored: Elements, scale: Tensor, zero: Tensor | None
) -> RealElements | None:
    """Apply a scale and zero point that vary along at most one axis, or along all but one."""
    shape, axis, block = stored.shape, None, 0
    given = {(1,) * (len(shape) - len(t.shape)) + t.shape for t in (scale, zero) if t and t.count != 1}
    if given:
        sizes = given.pop()
        if (
            given
            or len(sizes) != len(shape)
            or any(a not in (1, b) for a, b in zip(sizes, shape, strict=True))
        ):
            return None
        varying = [at for at, size in enumerate(sizes) if size != 1]
        shared = [at for at, size in enumerate(sizes) if size != shape[at]]
        if len(varying) == 1:
            axis = varying[0]
        elif len(shared) == 1 and all(t.count == 1 or t.shape == sizes for t in (scale, zero) if t):
            axis, block = shared[0], shape[shared[0]]
        else:
            return None
    scaling = Scaling(axis, block, None, f"{scale.name}, by which it is multiplied")
    return RealElements(
        stored, stored_elements(source, scale), stored_elements(source, zero) if zero else None, scaling
    )


def _with_own_scale(stored: Elements, carried: Quantisation) -> RealElements | None:
    """Apply the parameters that the tensor itself carries, if they fit its shape."""
    count = len(carried.scales)
    axis = None if count == 1 else carried.axis
    fits = count == 1 or (axis is not None and axis >= 0 and stored.shape[axis : axis + 1] == (count,))
    if not fits or len(carried.zero_points) != count:
        return None
    scale = HeldElements("float32", (count,), carried.scales)
    zero = HeldElements("int64", (count,), carried.zero_points) if any(carried.zero_points) else None
    return RealElements(stored, scale, zero, Scaling(axis, 0, None, "the parameters stored with it"))
