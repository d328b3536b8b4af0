"""The boxes at which values enter and leave a graph."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.diagram.fit import fit, short_name
from viewer.diagram.rows import RowPlan, tensor_text, value_row
from viewer.diagram.unit import LONGEST_TITLE, Intake, LayoutNode
from viewer.diagram.wires import Wire, Wires
from viewer.grouping.folding import Folding
from viewer.ir import Calls, Graph, Value
from viewer.ir.wiring import PortBinding, body_inputs, body_outputs

_ROLE_LINKS = {"iteration": "below", "condition": "first", "carried": "first", "scanned": "slice of"}


def source(wire: Wire, note: str = "") -> LayoutNode:
    unit = LayoutNode("input", wire.key, _title(wire.value), note=note, calls=wire.calls, makes=[wire])
    if wire.value.is_undefined:
        unit.family, unit.note = "broken", "undefined"
    return unit


def result(wire: Wire, note: str = "") -> LayoutNode:
    return LayoutNode(
        "output", wire.key, _title(wire.value), note=note, calls=wire.calls, reads=[Intake(wire)]
    )


def sources(graph: Graph, calls: Calls, alone: bool, wires: Wires, folding: Folding) -> list[LayoutNode]:
    """Alone, a graph shows outer values as inputs; in place, it is wired to its node."""
    units = []
    bindings, givens, outer_calls = bound(graph, calls, is_input=True)
    for value, binding, given in zip(graph.inputs, bindings, givens, strict=True):
        if folding.is_row(value) and (value.uses or value in graph.outputs):
            continue
        unit = source(wires.of(value, calls), binding.role)
        units.append(unit)
        if given is None:
            continue
        name, outer = _ROLE_LINKS.get(binding.role, "from"), wires.of(given, outer_calls)
        if folding.is_row(given):
            unit.rows, unit.calls = [value_row(name, given, outer.key, folding)], outer_calls
        else:
            unit.reads = [] if alone else [Intake(outer)]
            unit.rows = [_link(name, outer)] if alone or binding.role else []
    loose = folding.outer_reads(graph) if alone and graph.kind != "main" else []
    loose += folding.undefined(graph)
    units += [source(wires.of(value, calls), "outer value") for value in loose]
    for value in dict.fromkeys(graph.outputs):
        if value.initializer is not None and folding.is_row(value):
            unit = source(wires.of(value, calls), "initializer")
            unit.kind, unit.family, unit.rows = (
                "node",
                "constant",
                [RowPlan("value", tensor_text(value.initializer))],
            )
            units.append(unit)
    return units


def results(graph: Graph, calls: Calls, alone: bool, wires: Wires) -> list[LayoutNode]:
    units = []
    bindings, taken, outer_calls = bound(graph, calls, is_input=False)
    for slot, (value, binding, outer) in enumerate(zip(graph.outputs, bindings, taken, strict=True)):
        unit = result(wires.of(value, calls), "" if binding.role == "result" else binding.role)
        rows = []
        if binding.role in ("carried", "condition"):
            # A Loop's body has the iteration number before what it carries; a Scan's has not.
            again = slot + (graph.parent is not None and graph.parent.op_type == "Loop")
            rows += [_link("next", wires.of(fed, calls)) for fed in graph.inputs[again : again + 1]]
        if outer is not None:
            unit.makes = [] if alone else [wires.of(outer, outer_calls)]
            if alone or binding.role in ("carried", "stacked"):
                rows.append(
                    _link("last to" if binding.role == "carried" else "to", wires.of(outer, outer_calls))
                )
        unit.rows = rows
        units.append(unit)
    return units


def bound(
    graph: Graph, calls: Calls, *, is_input: bool
) -> tuple[list[PortBinding], list[Value | None], Calls]:
    """For each of a graph's inputs or outputs, its role and its node's value; and that node's calls."""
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


def _title(value: Value) -> str:
    is_own_name = value.graph.kind == "main" and (value.is_input or value in value.graph.outputs)
    return fit(value.name if is_own_name else short_name(value.name), LONGEST_TITLE)


def _link(name: str, wire: Wire) -> RowPlan:
    return RowPlan(name, fit(short_name(wire.value.name), 24), wire.key)
