"""What the walk knows of one value."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from viewer.ir import ValueType
from viewer.shapes.formula import Size, newest
from viewer.shapes.notation import written

MOST_ELEMENTS = 1024
"""No tensor with more elements than this decides a shape."""


class Fact(NamedTuple):
    dtype: str | None = None
    shape: tuple[Size | None, ...] | None = None
    """A rule may give None for a dim. The walk puts an unknown there before the next rule sees it."""
    elements: tuple[Any, ...] | None = None
    """A small tensor's contents, flat: numbers, formulas, or None for one that is not known."""
    kind: str = "tensor"
    """As in ValueType. Empty when nothing at all is known."""
    element: Fact | None = None
    """What a sequence, map or optional holds; of a sequence, what all its items share."""
    items: tuple[Fact, ...] | None = None
    """A sequence's items, when their number is known."""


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


def is_vague(fact: Fact) -> bool:
    """Whether a size is missing, from its shape or from the shape that it holds."""
    if fact.element is not None:
        return is_vague(fact.element)
    if fact.shape is None or any(dim is None or newest(dim) for dim in fact.shape):
        return True
    return any(map(newest, fact.elements or ()))


def shared(a: Fact, b: Fact) -> Fact:
    """What holds of a value that is either of the two."""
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
    """Drop the unknowns made after that moment: they stand for one iteration's or one call's sizes."""

    def kept(sizes: tuple[Any, ...] | None) -> tuple[Any, ...] | None:
        return sizes and tuple(None if newest(size) > start else size for size in sizes)

    element = fact.element and forget_since(fact.element, start)
    items = fact.items and tuple(forget_since(item, start) for item in fact.items)
    return Fact(fact.dtype, kept(fact.shape), kept(fact.elements), fact.kind, element, items)
