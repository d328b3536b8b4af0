"""Builds the rows about nested graphs, which several kinds of panel share."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.inspector.details.context import Context
from viewer.inspector.details.entries import input_ties, output_ties, source_ties, value_entry
from viewer.inspector.details.items import EntryItem, FactItem
from viewer.inspector.details.panel import Section, listing
from viewer.ir import Graph, Value
from viewer.ir.text import counted
from viewer.ir.wiring import body_inputs, body_outputs, branch_condition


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
