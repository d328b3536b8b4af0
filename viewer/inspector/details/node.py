"""The panel of a node."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from viewer.inspector.details.annotations import annotation_sections
from viewer.inspector.details.attributes import attributes_section
from viewer.inspector.details.context import Context, graph_name
from viewer.inspector.details.documentation import (
    documentation_section,
    operator_fact,
    operator_notices,
    operator_summary,
)
from viewer.inspector.details.entries import (
    consumer_ties,
    held_tensor_rows,
    inner_ties,
    ordered_subgraphs,
    source_ties,
    value_entry,
)
from viewer.inspector.details.graph import captures_section, graph_entry, place_fact, port_sections
from viewer.inspector.details.group import module_fact
from viewer.inspector.details.items import EntryItem, FactItem
from viewer.inspector.details.panel import Panel, Section, fixed, listing
from viewer.inspector.details.types import failure_notices, type_ties
from viewer.ir import Node
from viewer.ops import input_names, output_names
from viewer.ops.docs import OperatorDoc, operator_doc, parameters_by_slot


def node_panel(context: Context, node: Node) -> Panel:
    doc = operator_doc(node)
    return Panel(
        kind="Node" if node.function is None else "Function call",
        title=node.op_type,
        name=node.name,
        summary=operator_summary(doc),
        notices=[*failure_notices(context, node), *operator_notices(node, doc)],
        sections=[
            _overview(context, node, doc),
            _function(context, node),
            listing("subgraphs", "Subgraphs", ordered_subgraphs(node), partial(graph_entry, context)),
            attributes_section(context, node, doc),
            fixed("tensor", "Tensor", held_tensor_rows(context, node.outputs[0] if node.outputs else None)),
            _inputs(context, node, doc),
            _outputs(context, node, doc),
            *_body_wiring(context, node),
            captures_section(context, node.captures),
            *annotation_sections(node.doc, node.metadata),
            documentation_section(doc),
        ],
    )


def _overview(context: Context, node: Node, doc: OperatorDoc | None) -> Section:
    overload = FactItem("overload", node.overload) if node.overload else None
    places = [place_fact(context, node.graph), module_fact(context, node)]
    return fixed("overview", "", [operator_fact(node, doc), overload, *places])


def _function(context: Context, node: Node) -> Section:
    if node.function is None:
        return fixed("function", "Function", [])
    entry = graph_entry(context, node.function)
    # This root shows the function with this call's shapes and attributes.
    entry.root = context.link(node).key
    return fixed("function", "Function", [entry])


def _inputs(context: Context, node: Node, doc: OperatorDoc | None) -> Section:
    slots = parameters_by_slot(doc.inputs, len(node.inputs)) if doc else [(n, "") for n in input_names(node)]

    def row(slot: int) -> EntryItem:
        value, (name, hint) = node.inputs[slot], slots[slot]
        ties = source_ties(context, value) if value else []
        return value_entry(context, value, name or str(slot), ties, hint)

    return Section("inputs", "Inputs", len(node.inputs), row)


def _outputs(context: Context, node: Node, doc: OperatorDoc | None) -> Section:
    slots = (
        parameters_by_slot(doc.outputs, len(node.outputs)) if doc else [(n, "") for n in output_names(node)]
    )

    def row(slot: int) -> EntryItem:
        value, (name, hint) = node.outputs[slot], slots[slot]
        ties = [*inner_ties(context, node, slot), *consumer_ties(context, value)] if value else []
        ties += type_ties(context, value) if value else []
        return value_entry(context, value, name or str(slot), ties, hint)

    return Section("outputs", "Outputs", len(node.outputs), row)


def _body_wiring(context: Context, node: Node) -> Iterator[Section]:
    """Yield the input and output sections of a loop body.

    An If's branches need none, as they take no inputs.
    """
    if len(node.subgraphs) == 1 and (body := node.subgraphs[0]).inputs:
        name = graph_name(body)
        yield from port_sections(context, body, "body-", (f"Into {name}", f"Out of {name}"))
