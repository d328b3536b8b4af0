"""The panel of a subgraph, function or training graph, and the rows about them that other panels share."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.inspector.details.annotations import annotation_sections
from viewer.inspector.details.attributes import attribute_row
from viewer.inspector.details.context import Context, graph_name
from viewer.inspector.details.documentation import domain_name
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
    notes = [counted(len(graph.nodes), "node")]
    if graph.kind == "function":
        notes += [counted(len(context.index.callers.get(graph, ())), "call"), graph.domain]
    return EntryItem(
        link=link,
        detail=condition and f"when {condition}",
        note=", ".join(filter(None, notes)),
        root=link.key,
    )


def inputs_section(
    context: Context, graph: Graph, section_id: str = "inputs", title: str = "Inputs"
) -> Section:
    bindings = body_inputs(graph)

    def row(slot: int) -> EntryItem:
        return value_entry(context, graph.inputs[slot], bindings[slot].role, input_ties(context, graph, slot))

    return Section(section_id, title, len(graph.inputs), row)


def outputs_section(
    context: Context, graph: Graph, section_id: str = "outputs", title: str = "Outputs"
) -> Section:
    bindings = body_outputs(graph)

    def row(slot: int) -> EntryItem:
        return value_entry(
            context, graph.outputs[slot], bindings[slot].role, output_ties(context, graph, slot)
        )

    return Section(section_id, title, len(graph.outputs), row)


def captures_section(context: Context, captures: Sequence[Value]) -> Section:
    def row(value: Value) -> EntryItem:
        return value_entry(context, value, ties=source_ties(context, value))

    return listing("captures", "Outer values read inside", captures, row)


def graph_panel(context: Context, key: str) -> Panel | None:
    place = context.keys.find(key)
    if place is None or not isinstance(graph := place.part, Graph):
        return None
    context = context.through(place.calls)
    callers = context.index.callers.get(graph, ())
    return Panel(
        kind=_KINDS[graph.kind],
        title="",
        name=graph_name(graph),
        root=key,
        sections=[
            _overview(context, graph),
            _parameters(context, graph),
            inputs_section(context, graph),
            outputs_section(context, graph),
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
        opsets = "\n".join(f"{domain_name(domain)} {version}" for domain, version in graph.opsets.items())
        rows += [FactItem("domain", domain_name(graph.domain)), FactItem("opsets", opsets or "none")]
    return fixed("overview", "", [*rows, FactItem("nodes", f"{len(graph.nodes):,}")])


def _parameters(context: Context, graph: Graph) -> Section:
    def row(name: str) -> Row:
        default = graph.parameters[name]
        if default is None:
            return FactItem(name, "no default", style="plain")
        return attribute_row(context, FactItem(name, tag="default", hint=default.type), default)

    return listing("attributes", "Attributes", list(graph.parameters), row)
