"""Builds the rows for a value's type, and explains shape conflicts, unknown sizes and inference failures."""

from __future__ import annotations

from viewer.inspector.details.context import Context
from viewer.inspector.details.items import EntryItem, FactItem, Notice, Tie
from viewer.inspector.details.panel import Section, listing
from viewer.inspector.details.symbols import arising_at, symbol_links
from viewer.ir import Node, Value
from viewer.ir.text import type_text
from viewer.shapes import UnknownSince

_REASONS = {
    "data": "The size depends on the data.",
    "operator": "No rule tells the size of this operator's result.",
    "failure": "Its operands do not fit.",
    "input": "A size of a model input is not given. Try a size.",
}
_OTHERWISE = "At other sizes the shape may differ. Try a size."


def _unknown_since(context: Context, value: Value) -> UnknownSince | None:
    """Find where a size became unknown. A map of scalars, which ZipMap returns, has no size to miss."""
    inner = context.shapes.of(value, context.calls)
    while inner is not None and inner.element is not None:
        if inner.kind == "map" and inner.element.kind == "tensor" and not inner.element.shape:
            return None
        inner = inner.element
    return context.shapes.unknown_since(value, context.calls)


def type_facts(context: Context, value: Value) -> list[FactItem]:
    shapes, calls = context.shapes, context.calls
    found = type_text(shapes.of(value, calls))
    facts = [FactItem("type", found, tag=shapes.origin(value, calls) or "")]
    facts[0].symbols = symbol_links(context, found) or ()
    facts += [
        FactItem("new symbol", symbol.name, note=symbol.explanation) for symbol in arising_at(context, value)
    ]
    if value.declared is not None and (declared := type_text(value.declared)) != found:
        if value in shapes.conflicts:
            note = "This contradicts what the inputs give."
            facts.append(FactItem("in the file", declared, tag="conflict", note=note, style="danger"))
        else:
            facts.append(FactItem("in the file", declared))
    if conditions := shapes.conditions(value, calls):
        facts.append(FactItem("holds when", ", ".join(conditions), note=_OTHERWISE))
    if since := _unknown_since(context, value):
        link = context.through(since.calls).link(since.node) if since.node else None
        text = "" if link else "an input"
        facts.append(FactItem("unknown since", text, link, _REASONS[since.reason], style="plain"))
    return facts


def type_ties(context: Context, value: Value) -> list[Tie]:
    """Return a short form of `type_facts`, to show under a node's output."""
    ties = [Tie("in", f"{s.name} arises here. {s.explanation}") for s in arising_at(context, value)]
    if value.declared is not None and value in context.shapes.conflicts:
        ties.append(Tie("in", f"conflict: the file declares {type_text(value.declared)}"))
    since = _unknown_since(context, value)
    if since and since.node is value.producer:
        ties.append(Tie("in", _REASONS[since.reason]))
    elif since and since.node:
        ties.append(Tie("in", "size unknown since", context.through(since.calls).link(since.node)))
    return ties


def failure_notices(context: Context, node: Node) -> list[Notice]:
    failures = context.shapes.failures
    here = (failure for failure in failures if failure.node is node and failure.calls == context.calls)
    return [Notice(failure.message, "danger", is_conflict=True) for failure in here]


def failures_section(context: Context) -> Section:
    return listing(
        "failures",
        "Operands that do not fit",
        context.shapes.failures,
        lambda failure: EntryItem(
            link=context.through(failure.calls).link(failure.node), note=failure.message
        ),
    )
