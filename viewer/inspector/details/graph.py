"""The panel of a subgraph, a function or a training graph."""

from __future__ import annotations

from viewer.inspector.details.annotations import annotation_sections
from viewer.inspector.details.attributes import attribute_row
from viewer.inspector.details.context import Context, graph_name
from viewer.inspector.details.documentation import domain_name
from viewer.inspector.details.items import EntryItem, FactItem
from viewer.inspector.details.nesting import captures_section, inputs_section, outputs_section
from viewer.inspector.details.panel import Panel, Row, Section, fixed, listing
from viewer.ir import Graph
from viewer.ir.wiring import branch_condition

_KINDS = {"subgraph": "Subgraph", "function": "Function", "training": "Training graph"}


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
