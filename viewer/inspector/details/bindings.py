"""Builds the sections for quantization annotations and training bindings, which link values outside nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from viewer.inspector.details.context import Context
from viewer.inspector.details.items import EntryItem, Link, Tie
from viewer.inspector.details.panel import Section, listing
from viewer.ir import Binding, Value

_TITLES = {"quantization": "Quantization annotations", "training": "Training bindings"}
_ROLES = {"SCALE_TENSOR": "scale", "ZERO_POINT_TENSOR": "zero point"}


def model_bindings(context: Context) -> Iterator[Section]:
    return _sections(context.source.model.bindings, partial(_entry, context), is_open=False)


def value_bindings(context: Context, value: Value) -> Iterator[Section]:
    """Return the sections for the bindings that have this value at either end."""
    return _sections(context.index.bindings.get(value, ()), partial(_entry, context), is_open=True)


def _sections(
    bindings: Sequence[Binding], row: Callable[[Binding], EntryItem], *, is_open: bool
) -> Iterator[Section]:
    for kind, title in _TITLES.items():
        of_kind = [binding for binding in bindings if binding.kind == kind]
        yield listing(f"{kind}-bindings", title, of_kind, row, is_open=is_open)


def _entry(context: Context, binding: Binding) -> EntryItem:
    def link(end: Value | str) -> Link | None:
        return context.link(end) if isinstance(end, Value) else None

    ends = binding.subject, binding.partner
    return EntryItem(
        link=link(binding.subject),
        note="\n".join(f'No value is named "{end}".' for end in ends if isinstance(end, str)),
        ties=[Tie("in", _ROLES.get(binding.role, binding.role), link(binding.partner))],
    )
