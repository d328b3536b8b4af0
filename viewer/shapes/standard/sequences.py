"""Sequences and optionals."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from viewer.ir.dtypes import DTYPES
from viewer.shapes.facts import MOST_ELEMENTS, NOTHING, Fact, shared
from viewer.shapes.formula import Size
from viewer.shapes.step import Outputs, ShapeMismatchError, Step, axis_in, rule


def _sequence(items: Sequence[Fact], dtype: str | None = None) -> Fact:
    element = functools.reduce(shared, items) if items else Fact(dtype)
    return Fact(kind="sequence", element=element, items=tuple(items) if len(items) <= MOST_ELEMENTS else None)


def _position(step: Step, slot: int, default: int) -> int | None:
    (position,) = step.elements(slot) if step.has(slot) else (default,)
    return position if isinstance(position, int) else None


def _check_position(step: Step, slot: int, *, may_be_end: bool = False) -> None:
    items, at = step.input(0).items, _position(step, slot, 0) if step.has(slot) else None
    if items is not None and at is not None and not -len(items) <= at < len(items) + may_be_end:
        raise ShapeMismatchError(f"Position {at} is outside a sequence of length {len(items)}.")


@rule("", "SequenceEmpty")
def _empty(step: Step) -> Outputs:
    return _sequence((), DTYPES.get(step.attribute("dtype", 1)))


@rule("", "SequenceConstruct")
def _construct(step: Step) -> Outputs:
    return _sequence([fact or NOTHING for fact in step.inputs])


@rule("", "SequenceInsert")
def _insert(step: Step) -> Outputs:
    sequence, added = step.input(0), step.input(1)
    items = sequence.items
    if items is not None:
        _check_position(step, 2, may_be_end=True)
    if items is not None and (at := _position(step, 2, len(items))) is not None:
        return _sequence([*items[:at], added, *items[at:]])
    return Fact(kind="sequence", element=added if items == () else shared(sequence.element or NOTHING, added))


@rule("", "SequenceErase")
def _erase(step: Step) -> Outputs:
    _check_position(step, 1)
    sequence, at = step.input(0), _position(step, 1, -1)
    if not sequence.items or at is None:
        return sequence._replace(items=None)
    items = list(sequence.items)
    return _sequence(items, items.pop(at).dtype)


@rule("", "SequenceAt")
def _at(step: Step) -> Outputs:
    _check_position(step, 1)
    sequence, at = step.input(0), _position(step, 1, 0)
    if sequence.items is None:
        step.needs_data = True
        step.unread.add(0)
    return sequence.element if sequence.items is None or at is None else sequence.items[at]


@rule("", "SequenceLength")
def _length(step: Step) -> Outputs:
    items = step.input(0).items
    return Fact("int64", (), None if items is None else (len(items),))


@rule("", "SplitToSequence")
def _split(step: Step) -> Outputs:
    shape = step.shape(0)
    axis = axis_in(step.attribute("axis", 0), len(shape))
    total, keeps = shape[axis], step.has(1) or step.attribute("keepdims", 1)

    def part(size: Size | None) -> Fact:
        return Fact(step.dtype(0), (*shape[:axis], *([size] if keeps else []), *shape[axis + 1 :]))

    if step.has(1) and step.shape(1):
        return _sequence([part(size) for size in step.elements(1)], step.dtype(0))
    each = _position(step, 1, 1)
    if each is None or not isinstance(total, int) or total // each > MOST_ELEMENTS:
        return Fact(kind="sequence", element=part(each if each and total % each == 0 else None))
    return _sequence([part(min(each, total - at)) for at in range(0, total, each)], step.dtype(0))


@rule("", "ConcatFromSequence")
def _concat(step: Step) -> Outputs:
    element, items = step.input(0).element or NOTHING, step.input(0).items
    step.needs_data = True
    if element.shape is None:
        return Fact(element.dtype)
    dims, is_new = list(element.shape), bool(step.attribute("new_axis"))
    axis = axis_in(step.attribute("axis"), len(dims) + is_new)
    if is_new:
        dims.insert(axis, None if items is None else len(items))
    else:
        sizes = [size for item in items or () if item.shape and (size := item.shape[axis]) is not None]
        dims[axis] = sum(sizes) if items and len(sizes) == len(items) else None
    return Fact(element.dtype, tuple(dims))


@rule("", "OptionalGetElement")
def _optional_element(step: Step) -> Outputs:
    return step.input(0).element if step.input(0).kind == "optional" else step.input(0)


@rule("", "OptionalHasElement")
def _has_element(step: Step) -> Outputs:
    is_open = step.has(0) and step.input(0).kind in ("", "optional")
    return Fact("bool", (), None if is_open else (step.has(0),))
