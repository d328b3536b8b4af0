"""Builds the boxes for a graph's inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.diagram.layout_node import LONGEST_TITLE, InputEdge, LayoutNode, Wire, Wires
from viewer.diagram.rows import RowPlan, tensor_text, value_row
from viewer.diagram.siblings import short_name
from viewer.grouping.folding import Folding
from viewer.ir import CallStack, Graph, Value
from viewer.ir.wiring import PortBinding, body_inputs, body_outputs, is_fed_back, uncarried_inputs

_MOST_UNUSED_ROWS = 3
_ROLE_LINKS = {"iteration": "below", "condition": "first", "carried": "first", "scanned": "slice of"}


def source(wire: Wire, note: str = "") -> LayoutNode:
    family, note = ("broken", "undefined") if wire.value.is_undefined else ("", note)
    return LayoutNode("input", wire.key, _title(wire.value), family, note, calls=wire.calls, writes=[wire])


def result(wire: Wire, note: str = "") -> LayoutNode:
    return LayoutNode(
        "output", wire.key, _title(wire.value), note=note, calls=wire.calls, reads=[InputEdge(wire)]
    )


def sources(graph: Graph, calls: CallStack, alone: bool, wires: Wires, folding: Folding) -> list[LayoutNode]:
    """Build a graph's input boxes.

    If `alone`, outer values are inputs too; if not, edges lead from outside.
    """
    layout_nodes = []
    bindings, givens, outer_calls = bound(graph, calls, is_input=True)
    for value, binding, given in zip(graph.inputs, bindings, givens, strict=True):
        if folding.is_row(value):
            continue
        layout_node = source(wires.of(value, calls), binding.role)
        layout_nodes.append(layout_node)
        if given is None:
            continue
        name, outer = _ROLE_LINKS.get(binding.role, "from"), wires.of(given, outer_calls)
        if folding.is_row(given):
            layout_node.rows = [value_row(name, given, outer.key, folding, outer_calls)]
            layout_node.calls = outer_calls
        else:
            layout_node.reads = [] if alone else [InputEdge(outer)]
            layout_node.rows = [_link(name, outer)] if alone or binding.role else []
    outside = folding.outer_reads(graph) if alone and graph.kind != "main" else []
    outside += folding.undefined(graph)
    for value in outside:
        is_model_input = value.is_input and value.graph.kind == "main"
        layout_nodes.append(source(wires.of(value, calls), "" if is_model_input else "outer value"))
    for value in dict.fromkeys(graph.outputs):
        if value.initializer is not None and folding.is_row(value):
            layout_node = source(wires.of(value, calls), "initializer")
            layout_node.kind, layout_node.family = "node", "constant"
            layout_node.rows = [RowPlan("value", tensor_text(value.initializer))]
            layout_nodes.append(layout_node)
    return layout_nodes + _unused_defaults(graph, calls, wires, folding)


def _unused_defaults(graph: Graph, calls: CallStack, wires: Wires, folding: Folding) -> list[LayoutNode]:
    """Build one box for the inputs with a default that no node reads, since no other box has their rows."""
    results = set(graph.outputs)
    unused = [wires.of(v, calls) for v in graph.inputs if v.initializer and not v.uses and v not in results]
    if not unused:
        return []
    shown = unused if len(unused) <= _MOST_UNUSED_ROWS else unused[: _MOST_UNUSED_ROWS - 1]
    rows = [value_row(short_name(wire.value, 20), wire.value, wire.key, folding) for wire in shown]
    if len(shown) < len(unused):
        rows.append(RowPlan("and", f"{len(unused) - len(shown):,} more", unused[len(shown)].key))
    box = LayoutNode("node", unused[0].key, "Unused defaults", "constant", rows=rows, calls=calls)
    box.writes, box.members = unused[:1], tuple(wire.key for wire in unused)
    return [box]


def results(graph: Graph, calls: CallStack, alone: bool, wires: Wires, folding: Folding) -> list[LayoutNode]:
    layout_nodes = []
    bindings, taken, outer_calls = bound(graph, calls, is_input=False)
    for slot, (value, binding, outer) in enumerate(zip(graph.outputs, bindings, taken, strict=True)):
        if value in folding.passed_through:
            continue
        layout_node = result(wires.of(value, calls), "" if binding.role == "result" else binding.role)
        rows = []
        if is_fed_back(graph, binding.role):
            again = slot + uncarried_inputs(graph)
            rows += [_link("next", wires.of(fed, calls)) for fed in graph.inputs[again : again + 1]]
        if outer is not None:
            wire = wires.of(outer, outer_calls)
            layout_node.writes = [] if alone else [wire]
            returned = _model_output(outer) if alone and binding.role in ("result", "") else None
            if returned is not None:
                layout_node.title = _title(returned)
            elif alone or binding.role in ("carried", "stacked"):
                rows.append(_link("last to" if binding.role == "carried" else "to", wire))
        layout_node.rows = rows
        layout_nodes.append(layout_node)
    return layout_nodes


def bound(
    graph: Graph, calls: CallStack, *, is_input: bool
) -> tuple[list[PortBinding], list[Value | None], CallStack]:
    """Return the roles of a graph's inputs or outputs, its owner node's matching values and that node's
    calls.
    """
    count = len(graph.inputs if is_input else graph.outputs)
    node = graph.parent
    if node is not None:
        bindings = body_inputs(graph) if is_input else body_outputs(graph)
    elif calls:
        node, calls, bindings = calls[-1], calls[:-1], [PortBinding("", slot) for slot in range(count)]
    else:
        return [PortBinding("", None)] * count, [None] * count, calls
    values: Sequence[Value | None] = node.inputs if is_input else node.outputs
    found = [values[slot] if slot is not None and slot < len(values) else None for _, slot in bindings]
    return bindings, found, calls


def _model_output(value: Value) -> Value | None:
    """Return the output of the model that is this value, or an Identity of it."""
    copies = [node for node, _ in value.uses if node.op_type == "Identity" and not node.domain]
    same = [value, *(copy for node in copies for copy in node.outputs if copy)]
    return next((each for each in same if each.graph.kind == "main" and each in each.graph.outputs), None)


def _title(value: Value) -> str:
    return short_name(value, LONGEST_TITLE)


def _link(name: str, wire: Wire) -> RowPlan:
    return RowPlan(name, short_name(wire.value, 24), wire.key)
