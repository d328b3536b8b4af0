"""The tensor that the tensor view shows: its name, its elements, and its real values if it is quantised."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.ir import Keys, Tensor, Value
from viewer.ir.constants import constant_data
from viewer.ir.dtypes import BITS
from viewer.ir.text import bytes_text
from viewer.tensors.elements import Elements, Work, numpy_type
from viewer.tensors.keys import locate
from viewer.tensors.quantisation import find_quantisation
from viewer.tensors.real import RealElements
from viewer.tensors.sparse import SparseElements
from viewer.tensors.stored import stored_elements


@dataclass
class TensorView:
    name: str
    elements: Elements
    real: RealElements | None = None
    notes: tuple[str, ...] = ()
    siblings: int = 0

    def prepare(self) -> Work[None]:
        yield from self.elements.prepare()
        try:
            yield from self.real.prepare() if self.real else ()
        except ViewerError as error:
            if error.code != "bad_tensor":
                raise
            self.real = None


def stored_view(source: Document, keys: Keys, key: str) -> TensorView:
    name, held, value, _, siblings = locate(keys, key)
    elements, notes = stored_elements(source, held), []
    if isinstance(held, Tensor):
        notes += [] if held.nbytes is None else [bytes_text(held.nbytes)]
        notes += [] if held.stored_count is None else [f"sparse, {held.stored_count:,} stored"]
        notes += [f"in {held.storage.location}"] if held.storage.location else []
    real = None
    # If the scale cannot be read, the stored values are still shown.
    with suppress(ViewerError):
        real = _real(source, value, elements) if value else None
    return TensorView(name, elements, real, tuple(notes), siblings)


def _real(source: Document, value: Value, stored: Elements) -> RealElements | None:
    is_quantised = numpy_type(stored.dtype).kind in "iu" or (
        _is_float(stored.dtype) and BITS[stored.dtype] <= 8
    )
    if not is_quantised or isinstance(stored, SparseElements):
        return None
    how = find_quantisation(value, stored.shape)
    if how is None:
        return None
    data = (part and constant_data(part, defaults="always") for part in (how.scale, how.zero_point))
    scale, zero = (stored_elements(source, held) if held else None for held in data)
    if scale is None or not _is_float(scale.dtype) or not _is_float(how.dtype or scale.dtype):
        return None
    return RealElements(stored, scale, zero, how) if zero is None or zero.dtype == stored.dtype else None


def _is_float(dtype: str) -> bool:
    return "float" in dtype
