"""The panel of a value: an edge, an input, an output or an initializer."""

from __future__ import annotations

from viewer.inspector.details.annotations import annotation_sections, binding_sections
from viewer.inspector.details.caches import cache_section
from viewer.inspector.details.context import Context
from viewer.inspector.details.entries import (
    computed_text,
    denotations,
    held_tensor,
    held_tensor_rows,
    inner_ties,
    is_stored,
    origins_text,
    output_ties,
    short_contents,
    source_ties,
    tensor_key,
)
from viewer.inspector.details.graph import place_fact
from viewer.inspector.details.items import EntryItem, FactItem, Notice
from viewer.inspector.details.panel import Panel, Section, fixed, listing
from viewer.inspector.details.qdq import qdq_section
from viewer.inspector.details.types import type_facts
from viewer.ir import Graph, Node, Use, Value
from viewer.ops import input_names, output_names
from viewer.ops.docs import operator_doc, parameters_by_slot


def value_panel(context: Context, value: Value) -> Panel:
    tensor = held_tensor(context, value)
    doc = "\n\n".join(dict.fromkeys(filter(None, (value.doc, tensor.doc if tensor else ""))))
    metadata = {**(tensor.metadata if tensor else {}), **(value.metadata or {})}
    return Panel(
        kind=_kind(context, value),
        title="",
        name=value.name,
        notices=_notices(context, value),
        sections=[
            _overview(context, value),
            fixed("tensor", "Default" if value.is_input else "Tensor", held_tensor_rows(context, value)),
            qdq_section(context, value),
            cache_section(context, value),
            _producer(context, value),
            listing("readers", "Read by", value.uses, lambda use: _consumer(context, use)),
            _exits(context, value),
            *binding_sections(context, context.index.bindings.get(value, ()), is_open=True),
            *annotation_sections(doc, metadata),
        ],
    )


def _kind(context: Context, value: Value) -> str:
    if value.is_input:
        return "Input" if value.initializer is None else "Input with a default"
    if value.initializer is not None:
        return "Initializer"
    is_output = any(graph.kind == "main" for graph, _ in context.index.output_slots.get(value, ()))
    return "Output" if is_output else "Value"


def _notices(context: Context, value: Value) -> list[Notice]:
    if value.is_undefined:
        return [Notice("No node, input or initializer makes this value.", "danger")]
    tensor = held_tensor(context, value)
    if tensor is not None and tensor.storage.location in context.source.missing_files:
        text = f"Its data is in {tensor.storage.location}, which is missing, short or unreadable."
        return [Notice(text, "warning", "add_files")]
    if not value.uses and value not in context.index.output_slots:
        return [Notice("Nothing reads this value.")]
    return []


def _overview(context: Context, value: Value) -> Section:
    rows = type_facts(context, value)
    rows[0].tensor = tensor_key(context, value)
    if held_tensor(context, value) is None and (
        computed := short_contents(context, value) or computed_text(context, value)
    ):
        tag = "" if is_stored(context, value) else "computed"
        rows.append(FactItem("value", computed, tag=tag, note=origins_text(context, value)))
    if denoted := denotations(value):
        rows.append(FactItem("denotes", denoted))
    return fixed("overview", "", [*rows, place_fact(context, value.graph)])


def _producer(context: Context, value: Value) -> Section:
    node = value.producer
    if node is None:
        ties = source_ties(context, value)
        return fixed("maker", "Comes from", [EntryItem(tie.word, tie.link) for tie in ties if tie.link])
    slot = node.outputs.index(value)
    name, ties = _parameter(node, slot, is_input=False), inner_ties(context, node, slot)
    return fixed("maker", "Made by", [EntryItem(name, context.link(node), ties=ties)])


def _consumer(context: Context, use: Use) -> EntryItem:
    return EntryItem(_parameter(use.node, use.slot, is_input=True), context.link(use.node))


def _exits(context: Context, value: Value) -> Section:
    def row(place: tuple[Graph, int]) -> EntryItem:
        graph, slot = place
        if graph.kind == "main":
            return EntryItem(str(slot), note="the model")
        return EntryItem(str(slot), context.link(graph), ties=output_ties(context, graph, slot))

    return listing("exits", "Output of", context.index.output_slots.get(value, ()), row)


def _parameter(node: Node, slot: int, *, is_input: bool) -> str:
    if doc := operator_doc(node):
        return parameters_by_slot(doc.inputs if is_input else doc.outputs, slot + 1)[slot][0] or str(slot)
    return (input_names(node) if is_input else output_names(node))[slot] or str(slot)
