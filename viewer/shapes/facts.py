"""A Fact is what the walk knows about one value: its type, its shape and, if it is small, its elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from viewer.ir import ValueType
from viewer.shapes.formula import Formula, Size, newest
from viewer.shapes.notation import written

MOST_ELEMENTS = 1024
"""The elements of larger tensors are not tracked, since such tensors do not describe shapes."""


class Fact(NamedTuple):
    dtype: str | None = None
    shape: tuple[Size | None, ...] | None = None
    """A rule may return None for a dim. The walk replaces it with a new unknown before the next rule runs."""
    elements: tuple[Any, ...] | None = None
    """A small tensor's contents, flat: numbers, formulas, or None for one that is not known."""
    kind: str = "tensor"
    """As in ValueType. Empty when nothing at all is known."""
    element: Fact | None = None
    """The content of a sequence, map or optional. For a sequence, it is what all items have in common."""
    items: tuple[Fact, ...] | None = None
    """A sequence's items, when their number is known."""
    has_no_zero: bool = False
    """Whether every element is known not to be 0, although the elements themselves are not tracked."""


NOTHING = Fact(kind="")


def from_type(known: ValueType | None, size_named: Callable[[str], Size | None]) -> Fact:
    if known is None:
        return NOTHING
    dims = tuple(size_named(dim) if isinstance(dim, str) else dim for dim in known.shape or ())
    element = from_type(known.element, size_named) if known.element else None
    return Fact(known.dtype, None if known.shape is None else dims, None, known.kind, element)


def to_type(fact: Fact) -> ValueType | None:
    if not fact.kind:
        return None
    shape = None if fact.shape is None else tuple(map(written, fact.shape))
    return ValueType(fact.kind, fact.dtype, shape, fact.element and to_type(fact.element))


def has_unknown_size(fact: Fact) -> bool:
    """Tell whether a size is unknown or depends on the data, in the value's shape or among its elements."""
    if fact.element is not None:
        return has_unknown_size(fact.element)
    if fact.shape is None or any(dim is None or _is_open(dim) for dim in fact.shape):
        return True
    return any(map(_is_open, fact.elements or ()))


def _is_open(size: object) -> bool:
    return isinstance(size, Formula) and (size.newest > 0 or size.from_data)


def shared(a: Fact, b: Fact) -> Fact:
    """Return what two facts have in common, for a value that may be either of them."""
    if a == b:
        return a
    if a.kind != b.kind:
        return NOTHING
    shape = _agreed(a.shape, b.shape)
    elements = _agreed(a.elements, b.elements) if a.shape == b.shape else None
    items = None
    if a.items is not None and b.items is not None and len(a.items) == len(b.items):
        items = tuple(map(shared, a.items, b.items))
    element = a.element and b.element and shared(a.element, b.element)
    if () in (a.items, b.items):
        element = b.element if a.items == () else a.element
    return Fact(a.dtype or b.dtype, shape, elements, a.kind, element, items)


def _agreed(a: tuple[Any, ...] | None, b: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))


def forget_since(fact: Fact, start: int) -> Fact:
    """Drop the unknowns created after `start`. They are valid in only one iteration or call."""

    def kept(sizes: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        return sizes and tuple(None if newest(size) > start else size for size in sizes)

    element = fact.element and forget_since(fact.element, start)
    items = fact.items and tuple(forget_since(item, start) for item in fact.items)
    return Fact(fact.dtype, kept(fact.shape), kept(fact.elements), fact.kind, element, items)


def clashes(found: Fact, declared: Fact) -> bool:
    """Tell whether an inferred type and a declared type contradict each other."""
    if not found.kind or not declared.kind:
        return False
    if found.kind.removeprefix("sparse_") != declared.kind.removeprefix("sparse_"):
        return "optional" not in (found.kind, declared.kind)
    if found.dtype and declared.dtype and found.dtype != declared.dtype:
        return True
    if found.shape is None or declared.shape is None:
        return bool(found.element and declared.element and clashes(found.element, declared.element))
    return len(found.shape) != len(declared.shape) or any(
        a is not None and b is not None and a != b and isinstance(a - b, int)
        for a, b in zip(found.shape, declared.shape, strict=True)
    )


def is_frozen(found: Fact, declared: Fact) -> bool:
    """Tell whether a dynamic dim is declared as a number. This happens when a model is made dynamic later."""
    pairs = zip(found.shape or (), declared.shape or (), strict=False)
    return any(isinstance(a, Formula) and not _is_open(a) and isinstance(b, int) for a, b in pairs)


def filled(found: Fact, declared: Fact, *, with_sizes: bool) -> Fact:
    """Fill the unknown parts of `found` from a declared type that does not contradict it."""
    if found.kind and found.kind != declared.kind:
        return found
    shape = found.shape
    if with_sizes and declared.shape is not None:
        pairs = zip(declared.shape if shape is None else shape, declared.shape, strict=True)
        shape = tuple(b if a is None or (newest(a) and b is not None) else a for a, b in pairs)
    element = found.element
    if declared.element is not None:
        element = filled(element or Fact(kind=""), declared.element, with_sizes=with_sizes)
    return Fact(found.dtype or declared.dtype, shape, found.elements, declared.kind, element, found.items)
