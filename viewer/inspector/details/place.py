"""Where a nested part lies."""

from __future__ import annotations

from viewer.inspector.details.context import Context
from viewer.inspector.details.items import FactItem
from viewer.ir import Graph
from viewer.ir.wiring import branch_condition


def place_fact(context: Context, graph: Graph) -> FactItem | None:
    """Links to the graph, or to the call through which a function is seen. None for the main graph."""
    if graph.kind == "main":
        return None
    if graph.kind == "function" and context.calls:
        return FactItem("in call", link=context.through(context.calls[:-1]).link(context.calls[-1]))
    condition = branch_condition(graph)
    return FactItem("in", link=context.link(graph), note=condition and f"when {condition}")
