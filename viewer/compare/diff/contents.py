"""Hashes and compares the contents of stored tensors, one chunk at a time, however they are stored."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from viewer.errors import FetchError, ViewerError
from viewer.formats.document import Document
from viewer.inspector.details.literals import elements_text
from viewer.ir import Attribute, Tensor, ValueType
from viewer.ir.constants import literal_tensor
from viewer.ir.keys import Part
from viewer.ir.tensor import FEW_ELEMENTS, LEFT_OUT
from viewer.ir.text import element_text, type_text
from viewer.tensors.elements import CHUNK, Array, Elements, HeldElements, SparseElements, Work, finish
from viewer.tensors.stored import stored_elements

Reading = Literal["all", "samples", "none"]
"""How much of a large tensor is read."""

NOT_READ = "The weights were not read."
SAMPLED = "Only samples have been read so far, and those agree."

_SHOWN_ELEMENTS = 8
_SAMPLED_ABOVE = 1 << 16
_SAMPLES, _SAMPLE_LENGTH = 16, 256
_LARGEST_DENSE = 1 << 26
"""A sparse tensor can be far larger than its file. Above this size, only its stored values are read."""


class Content(NamedTuple):
    source: Document
    held: Tensor | Attribute
    dtype: str | None
    shape: tuple[int, ...]
    digest: str | None
    """A hash that is equal for equal elements. None if the elements are unknown."""
    problem: str = ""
    is_sampled: bool = False
    """Whether the digest covers only samples. If so, equal digests do not prove equal tensors."""

    @property
    def identity(self) -> tuple[object, ...]:
        return self.dtype, self.shape, self.digest

    @property
    def is_large(self) -> bool:
        return math.prod(self.shape) > FEW_ELEMENTS

    @property
    def is_few_floats(self) -> bool:
        """Tell whether it is a small float32 tensor that is never shown. Decimals would be slow to hash."""
        return self.dtype == "float32" and _SHOWN_ELEMENTS < math.prod(self.shape) <= FEW_ELEMENTS

    @property
    def type_text(self) -> str:
        return type_text(ValueType("tensor", self.dtype, self.shape))

    @property
    def text(self) -> str:
        """Write the elements if there are few of them."""
        if self.digest is None or math.prod(self.shape) > _SHOWN_ELEMENTS:
            return ""
        if isinstance(self.held, Tensor):
            return elements_text(self.held, one_line=True)
        value = self.held.value
        return f"[{', '.join(map(element_text, value))}]" if self.shape else element_text(value)

    def unsampled(self) -> Content:
        return self._replace(digest=None, is_sampled=False)


@dataclass(frozen=True, slots=True)
class WeightChange:
    """A stored tensor that differs, or that could not be compared."""

    old: Part
    new: Part
    """The value of an initializer or Constant, or the node or function whose `attribute` has the tensor."""
    attribute: str
    old_type: str
    new_type: str
    differing: int | None = None
    """How many elements differ. None when the shapes differ, or the data was not read."""
    count: int | None = None
    max_difference: float | None = None
    mean_difference: float | None = None
    """The mean absolute difference over all elements. None for strings, or if only one side has a NaN."""
    old_text: str = ""
    new_text: str = ""
    """The elements themselves, when they are few."""
    problem: str = ""
    """Why the data could not be compared."""
    sampled: tuple[Content, Content] | None = field(default=None, compare=False, repr=False)
    """The two tensors, if only samples of them were compared."""

    @property
    def is_sign_of_zero(self) -> bool:
        """Tell whether the only differences are between 0.0 and -0.0."""
        return bool(self.differing) and self.max_difference == 0 and "int" not in self.new_type


def read_content(source: Document, held: Tensor | Attribute, reading: Reading) -> Content:
    few = None
    if isinstance(held, Tensor):
        content = Content(source, held, held.dtype, held.shape, None)
        if not content.is_few_floats:
            few = held.elements()
    else:
        dtype, shape, flat = literal_tensor(held)
        content = Content(source, held, dtype, shape, None)
        if held.doc == LEFT_OUT:
            return content._replace(problem=LEFT_OUT)
        if not (content.is_large or content.is_few_floats):
            few = list(flat)
    if few is not None:
        return content._replace(digest=repr(few))
    if content.is_large and reading == "none":
        return content._replace(problem=NOT_READ)
    content = content._replace(is_sampled=reading == "samples" and math.prod(content.shape) > _SAMPLED_ABOVE)
    try:
        return content._replace(digest=_digest(_elements(content), content.is_few_floats))
    except FetchError:
        raise
    except ViewerError as error:
        return content._replace(problem=error.message)


def comparing_weights(
    old_owner: Part, new_owner: Part, attribute: str, old: Content, new: Content
) -> Work[WeightChange | None]:
    """Compare two tensors. Return None if they are equal, or a change with a `problem` if that is unknown."""
    if old.identity == new.identity and old.digest is not None and not old.is_sampled:
        return None
    change = WeightChange(
        old_owner, new_owner, attribute, old.type_text, new.type_text, old_text=old.text, new_text=new.text
    )
    if old.shape != new.shape or _family(old.dtype) != _family(new.dtype):
        return change
    is_same_type = old.dtype == new.dtype
    if problem := old.problem or new.problem:
        return replace(change, problem=problem) if is_same_type else change
    try:
        differing, largest, mean = yield from _measure(_elements(old), _elements(new))
    except FetchError:
        raise
    except ViewerError as error:
        return replace(change, problem=error.message) if is_same_type else change
    may_be_equal = is_same_type and not differing
    if old.is_sampled:  # Samples can show that tensors differ, but not by how much.
        return replace(change, problem=SAMPLED if may_be_equal else "", sampled=(old, new))
    if may_be_equal:
        return None
    count = math.prod(old.shape)
    return replace(change, differing=differing, count=count, max_difference=largest, mean_difference=mean)


def _family(dtype: str | None) -> str:
    """Return a type's family.

    Values of different families, such as quantised integers, are not comparable.
    """
    return next((word for word in ("float", "int", "complex") if word in (dtype or "")), dtype or "")


def _elements(content: Content) -> Elements:
    elements = stored_elements(content.source, content.held)
    finish(elements.prepare())
    if not content.is_sampled:
        return elements
    starts = ((elements.count - _SAMPLE_LENGTH) * at // (_SAMPLES - 1) for at in range(_SAMPLES))
    sample = np.concatenate([elements.read(start, start + _SAMPLE_LENGTH) for start in starts])
    return HeldElements(elements.dtype, sample.shape, sample)


def _slices(*tensors: Elements) -> Iterator[list[Array]]:
    """Yield the same range of elements from each tensor, covering every position that may not be zero."""
    first = tensors[0]
    sparse = [each for each in tensors if isinstance(each, SparseElements)]
    if len(sparse) < len(tensors) or first.count <= _LARGEST_DENSE:
        for start, chunk in first.chunks():
            yield [chunk, *(each.read(start, start + len(chunk)) for each in tensors[1:])]
    elif len(places := _stored_places(sparse)):
        yield [each.take(places) for each in tensors]


def _stored_places(tensors: list[SparseElements]) -> Array:
    found = [places for each in tensors for places, _ in each.stored()]
    return np.unique(np.concatenate([np.zeros(0, np.int64), *found]))


def _digest(elements: Elements, has_one_nan: bool) -> str:
    digest = hashlib.sha256()
    if isinstance(elements, SparseElements) and elements.count > _LARGEST_DENSE:
        digest.update(_stored_places([elements]).tobytes())
    for (stored,) in _slices(elements):
        chunk = np.where(np.isnan(stored), np.float32("nan"), stored) if has_one_nan else stored
        digest.update(repr(_texts(chunk).tolist()).encode() if chunk.dtype == object else chunk.tobytes())
    return digest.hexdigest()


def _texts(chunk: Array) -> Array:
    """Convert strings to bytes, because an attribute's strings are text and a tensor's may be bytes."""
    return np.array(
        [each.encode(errors="replace") if isinstance(each, str) else each for each in chunk], object
    )


def _measure(old: Elements, new: Elements) -> Work[tuple[int, float | None, float | None]]:
    """Count the differing elements, and find the largest and the mean difference.

    NaN equals NaN, and 0.0 differs from -0.0.
    """
    differing, largest, total = 0, 0.0, 0.0
    for number, (before, after) in enumerate(_slices(old, new)):
        yield number * CHUNK / old.count
        if before.dtype == object:
            differing += int((_texts(before) != _texts(after)).sum())
            continue
        with np.errstate(all="ignore"):
            if (differs := before != after).any():
                differs &= ~(np.isnan(before) & np.isnan(after))
            if before.dtype.kind not in "iub":
                differs |= _zero_signs_differ(before, after)
            if differs.any():
                differences = _absolute_differences(before[differs], after[differs])
                differing += len(differences)
                largest, total = max(largest, float(differences.max())), total + float(differences.sum())
    if old.dtype == "string" or not math.isfinite(total):
        return differing, None, None
    return differing, largest, total / max(old.count, 1)


def _zero_signs_differ(before: Array, after: Array) -> Array:
    """Find where a zero changed its sign. The sign matters, for example to the result of a division."""
    if before.dtype.kind == "c":
        return _zero_signs_differ(before.real, after.real) | _zero_signs_differ(before.imag, after.imag)
    zeros: Array = (before == 0) & (after == 0)
    old, new = (np.signbit(each[zeros].astype(np.float32)) for each in (before, after))
    zeros[zeros.copy()] = old != new
    return zeros


def _absolute_differences(before: Array, after: Array) -> Array:
    if before.dtype.kind in "iu" and np.result_type(before, after).kind in "iu":
        # Integer subtraction stays exact above 2^53, where floats would round the difference away.
        high, low = np.maximum(before, after), np.minimum(before, after)
        differences: Array = high.astype(np.uint64) - low.astype(np.uint64)
    else:
        wide = np.complex128 if before.dtype.kind == "c" else np.float64
        differences = np.abs(before.astype(wide) - after.astype(wide))
    return differences.astype(np.float64)
