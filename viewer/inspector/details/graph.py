"""The panel of a subgraph, function or training graph, and the rows about them that other panels share."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from viewer.inspector.details.annotations import annotation_sections
from viewer.inspector.details.attributes import attribute_row
from viewer.inspector.details.caches import values_section
from viewer.inspector.details.context import Context, graph_name
from viewer.inspector.details.documentation import domain_name, opsets_text
from viewer.inspector.details.entries import input_ties, output_ties, source_ties, value_entry
from viewer.inspector.details.items import EntryItem, FactItem
from viewer.inspector.details.panel import Panel, Row, Section, fixed, listing
from viewer.ir import Graph, Value
from viewer.ir.text import counted
from viewer.ir.wiring import body_inputs, body_outputs, branch_condition

_KINDS = {"subgraph": "Subgraph", "function": "Function", "training": "Training graph"}


def place_fact(context: Context, graph: Graph) -> FactItem | None:
    """Link to the graph, or to the function call, that contains a part. Return None for the main graph."""
    if graph.kind == "main":
        return None
    if graph.kind == "function" and context.calls:
        return FactItem("in call", link=context.through(context.calls[:-1]).link(context.calls[-1]))
    condition = branch_condition(graph)
    return FactItem("in", link=context.link(graph), note=condition and f"when {condition}")


def graph_entry(context: Context, graph: Graph) -> EntryItem:
    link, condition = context.link(graph), branch_condition(graph)
    notes = [counted(sum(len(each.nodes) for each in graph.with_nested()), "node")]
    if graph.kind == "function":
        notes += [counted(len(context.index.callers.get(graph, ())), "call"), graph.domain]
    return EntryItem(
        link=link,
        detail=condition and f"when {condition}",
        note=", ".join(filter(None, notes)),
        root=link.key,
    )


def port_sections(context: Context, graph: Graph, id_prefix: str, titles: tuple[str, str]) -> list[Section]:
    """Build the sections for a graph's inputs and for its outputs."""
    inputs, outputs = body_inputs(graph), body_outputs(graph)

    def input_row(slot: int) -> EntryItem:
        return value_entry(context, graph.inputs[slot], inputs[slot].role, input_ties(context, graph, slot))

    def output_row(slot: int) -> EntryItem:
        ties = output_ties(context, graph, slot)
        return value_entry(context, graph.outputs[slot], outputs[slot].role, ties)

    results = Section(id_prefix + "outputs", titles[1], len(graph.outputs), output_row)
    if any(value in context.index.cache_tensors for value in graph.outputs):
        results = values_section(
            context, results.id, results.title, graph.outputs, lambda v: output_row(graph.outputs.index(v))
        )
    return [Section(id_prefix + "inputs", titles[0], len(graph.inputs), input_row), results]


def captures_section(context: Context, captures: Sequence[Value]) -> Section:
    return values_section(
        context, "captures", "Outer values read inside", captures, partial(source_entry, context)
    )


def source_entry(context: Context, value: Value) -> EntryItem:
    return value_entry(context, value, ties=source_ties(context, value))


def graph_panel(context: Context, graph: Graph, key: str) -> Panel:
    callers = context.index.callers.get(graph, ())
    return Panel(
        kind=_KINDS[graph.kind],
        title="",
        name=graph_name(graph),
        root=key,
        sections=[
            _overview(context, graph),
            _parameters(context, graph),
            *port_sections(context, graph, "", ("Inputs", "Outputs")),
            captures_section(context, graph.captures),
            listing("callers", "Called by", callers, lambda node: EntryItem(link=context.link(node))),
            *annotation_sections(graph.doc, graph.metadata),
        ],
    )


def _overview(context: Context, graph: Graph) -> Section:
    rows = []
    if graph.parent is not None:
        rows.append(FactItem("of", link=context.link(graph.parent)))
    if condition := branch_condition(graph):
        rows.append(FactItem("runs when", condition))
    if graph.parent is not None and graph.name:
        rows.append(FactItem("name", graph.name))
    if graph.kind == "function":
        rows.append(FactItem("domain", domain_name(graph.domain)))
        rows.append(FactItem("opsets", opsets_text(graph.opsets)))
    total = sum(len(each.nodes) for each in graph.with_nested())
    note = f"{total - len(graph.nodes):,} of them in nested graphs" if total > len(graph.nodes) else ""
    return fixed("overview", "", [*rows, FactItem("nodes", f"{total:,}", note=note)])


def _parameters(context: Context, graph: Graph) -> Section:
    def row(name: str) -> Row:
        default = graph.parameters[name]
        if default is None:
            return FactItem(name, "no default", style="plain")
        return attribute_row(context, FactItem(name, tag="default", hint=default.type), default)

    return listing("attributes", "Attributes", list(graph.parameters), row)
