"""Shows a KV cache as one input and one output, each of which expands to its tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from viewer.inspector.details.context import Context
from viewer.inspector.details.entries import value_entry
from viewer.inspector.details.items import EntryItem, FactItem, Fold, Link, Tie
from viewer.inspector.details.panel import Row, Section, fixed, listing
from viewer.ir import Value
from viewer.ir.caches import name_pattern
from viewer.ir.text import counted, type_text

_KINDS = {"self": "self-attention: grows with each token", "cross": "cross-attention: written once"}


def values_section(
    context: Context, section_id: str, title: str, values: Sequence[Value], row: Callable[[Value], Row]
) -> Section:
    """List values, followed by one row for those that the cache holds on each side."""
    cached = context.index.cache_tensors
    pasts = [value for value in values if value in cached and value.is_input]
    presents = [value for value in values if value in cached and not value.is_input]
    rows: list[Value | list[Value]] = [value for value in values if value not in cached]
    rows += filter(None, (pasts, presents))
    return listing(
        section_id, title, rows, lambda each: _side(context, each) if isinstance(each, list) else row(each)
    )


def cache_section(context: Context, value: Value) -> Section:
    """Describe a value's place in the cache."""
    cache, tensor = context.index.cache, context.index.cache_tensors.get(value)
    if cache is None or tensor is None:
        return fixed("cache", "KV cache", [])
    label, partner = ("returned as", tensor.present) if value.is_input else ("fed back as", tensor.past)
    rows = [
        FactItem("kind", _KINDS[tensor.attention], style="plain"),
        FactItem(label, link=context.link(partner)) if partner else None,
        *(
            Fold(counted(len(side), noun), [_member(context, each) for each in side])
            for side, noun in ((cache.inputs, "input"), (cache.outputs, "output"))
            if len(side) > 1
        ),
    ]
    return fixed("cache", "KV cache", rows)


def _side(context: Context, values: Sequence[Value]) -> EntryItem:
    """Build the row for some of the cache's inputs, or some of its outputs."""
    tensors = [context.index.cache_tensors[value] for value in values]
    is_input = values[0].is_input
    cache = context.index.cache
    assert cache is not None
    others = cache.outputs if is_input else cache.inputs
    members = [_member(context, value) for value in values]
    if len(values) == 1:
        members[0].tag = "KV cache"
        return members[0]
    types = {type_text(context.shapes.of(value, context.calls)) for value in values}
    kinds = Counter(tensor.attention for tensor in tensors)
    return EntryItem(
        link=_link(context, values),
        detail=types.pop() if len(types) == 1 else "",
        tag="KV cache",
        note=", ".join(f"{count} {kind}-attention" for kind, count in kinds.items())
        if "cross" in kinds
        else "",
        ties=[_tie(_link(context, others), is_input=is_input)] if others else [],
        fold=Fold(counted(len(values), "tensor"), members),
    )


def _member(context: Context, value: Value) -> EntryItem:
    tensor = context.index.cache_tensors[value]
    partner = tensor.present if value.is_input else tensor.past
    ties = [_tie(context.link(partner), is_input=value.is_input)] if partner else []
    return value_entry(context, value, ties=ties)


def _link(context: Context, values: Sequence[Value]) -> Link:
    name = name_pattern([value.name for value in values], "past" if values[0].is_input else "present")
    return Link(name, context.link(values[0]).key)


def _tie(link: Link, *, is_input: bool) -> Tie:
    return Tie("in", "from", link) if is_input else Tie("out", "next", link)
