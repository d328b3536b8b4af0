"""Turns a graph into units: one for each drawn node, input and output."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from viewer.analysis.folding import Folding
from viewer.analysis.operators import input_names
from viewer.analysis.wiring import Binding, body_inputs, body_outputs, branch_condition
from viewer.diagram.families import family_of
from viewer.diagram.fit import fit, short_name
from viewer.diagram.rows import RowPlan, attribute_rows, tensor_text, value_row
from viewer.diagram.unit import Intake, Unit, Wire
from viewer.model import Calls, Graph, Keys, Node, Value

_LONGEST_TITLE = 40
_MOST_VALUE_ROWS = 8
_COMMUTATIVE = frozenset(
    {"Add", "Mul", "Sum", "Mean", "Min", "Max", "And", "Or", "Xor", "Equal", "BitwiseAnd", "BitwiseOr"}
)
_ROLE_LINKS = {"iteration": "below", "condition": "first", "carried": "first", "scanned": "slice of"}


class Units:
    def __init__(self, keys: Keys, folding: Folding) -> None:
        self._keys = keys
        self._folding = folding
        self._wires: dict[str, Wire] = {}
        self._bodies: dict[tuple[Graph, Calls, bool], list[Unit]] = {}

    def body(self, graph: Graph, calls: Calls, *, alone: bool) -> list[Unit]:
        """A graph's units. Alone, it shows outer values as inputs; in place, it is wired to its node."""
        if (graph, calls, alone) not in self._bodies:
            hidden = self._folding.hidden
            nodes = [self._node(node, calls) for node in graph.sorted_nodes if node not in hidden]
            sources = self._sources(graph, calls, alone)
            self._bodies[graph, calls, alone] = [*sources, *nodes, *self._results(graph, calls, alone)]
        return self._bodies[graph, calls, alone]

    def _wire(self, value: Value, calls: Calls) -> Wire:
        key = self._keys.of(value, calls)
        wire = self._wires.get(key)
        if wire is None:
            wire = self._wires[key] = Wire(key, value, calls)
        return wire

    def _node(self, node: Node, calls: Calls) -> Unit:
        key, folding = self._keys.of(node, calls), self._folding
        reads = folding.reads(node)
        folded = [(slot, value) for slot, value in enumerate(node.inputs) if value and folding.is_row(value)]
        is_ordered = sum(read.slot is not None for read in reads) > 1 and not (
            node.op_type in _COMMUTATIVE and not node.domain
        )
        names = input_names(node) if folded or is_ordered else ()
        rows = [
            value_row(names[slot] or f"#{slot}", value, self._keys.of(value, calls), folding)
            for slot, value in folded[:_MOST_VALUE_ROWS]
        ]
        if len(folded) > _MOST_VALUE_ROWS:
            rows.append(RowPlan("and", f"{len(folded) - _MOST_VALUE_ROWS:,} more"))
        unit = Unit("node", key, fit(node.op_type, _LONGEST_TITLE), family_of(node), calls=calls)
        unit.rows = rows + attribute_rows(node, calls)
        unit.makes = [self._wire(value, calls) for value in node.outputs if value]
        unit.reads = [
            Intake(self._wire(value, calls), dashed=True)
            if slot is None
            else Intake(self._wire(value, calls), (names[slot] or str(slot)) if is_ordered else "", slot)
            for value, slot in reads
        ]
        branches = sorted(node.subgraphs, key=lambda graph: graph.parent_attribute != "then_branch")
        unit.closed_rows = [self._graph_row(graph, calls) for graph in branches[:_MOST_VALUE_ROWS]]
        if len(node.subgraphs) == 1:
            unit.inside = partial(self.body, node.subgraphs[0], calls, alone=False)
            unit.enter = self._keys.of(node.subgraphs[0], calls)
        elif node.subgraphs:
            unit.inside = [self._branch(graph, calls) for graph in branches].copy
        elif node.function is not None and not _is_recursive(node, calls):
            unit.inside = partial(self.body, node.function, (*calls, node), alone=False)
            unit.enter = key
        return unit

    def _graph_row(self, graph: Graph, calls: Calls) -> RowPlan:
        size = f"{len(graph.nodes):,} node" + "s" * (len(graph.nodes) != 1)
        return RowPlan(fit(graph_title(graph), 32) + " ·", size, self._keys.of(graph, calls))

    def _branch(self, graph: Graph, calls: Calls) -> Unit:
        key = self._keys.of(graph, calls)
        unit = Unit("graph", key, fit(graph_title(graph), 60), calls=calls, enter=key)
        unit.reads = [Intake(self._wire(v, calls), dashed=True) for v in self._folding.outer_reads(graph)]
        unit.makes = [self._wire(v, calls) for v in _bound(graph, calls, is_input=False)[1] if v]
        unit.inside = partial(self.body, graph, calls, alone=False)
        return unit

    def _sources(self, graph: Graph, calls: Calls, alone: bool) -> list[Unit]:
        units = []
        bindings, givens, outer_calls = _bound(graph, calls, is_input=True)
        for value, binding, given in zip(graph.inputs, bindings, givens, strict=True):
            if self._folding.is_row(value) and (value.uses or value in graph.outputs):
                continue
            unit = self._terminal("input", value, calls, binding.role)
            unit.makes = [self._wire(value, calls)]
            if given is not None:
                name, given_key = _ROLE_LINKS.get(binding.role, "from"), self._keys.of(given, outer_calls)
                if self._folding.is_row(given):
                    unit.rows, unit.calls = [value_row(name, given, given_key, self._folding)], outer_calls
                else:
                    unit.reads = [] if alone else [Intake(self._wire(given, outer_calls))]
                    if alone or binding.role:
                        unit.rows = [RowPlan(name, fit(short_name(given.name), 24), given_key)]
            units.append(unit)
        outer = self._folding.outer_reads(graph) if alone and graph.kind != "main" else []
        undefined = [value for value in graph.values if value.is_undefined]
        stored = [value for value in dict.fromkeys(graph.outputs) if self._folding.is_row(value)]
        for value in (*outer, *undefined, *stored):
            unit = self._terminal("input", value, calls, "outer value")
            unit.makes = [self._wire(value, calls)]
            if value.is_undefined:
                unit.family, unit.note = "broken", "undefined"
            elif value.initializer is not None:
                unit.kind, unit.family, unit.note = "node", "constant", "initializer"
                unit.rows = [RowPlan("value", tensor_text(value.initializer))]
            units.append(unit)
        return units

    def _results(self, graph: Graph, calls: Calls, alone: bool) -> list[Unit]:
        units = []
        bindings, taken, outer_calls = _bound(graph, calls, is_input=False)
        for slot, (value, binding, outer) in enumerate(zip(graph.outputs, bindings, taken, strict=True)):
            unit = self._terminal("output", value, calls, "" if binding.role == "result" else binding.role)
            unit.reads = [Intake(self._wire(value, calls))]
            rows = []
            if binding.role in ("carried", "condition"):
                # A Loop's body has the iteration number before what it carries; a Scan's has not.
                again = slot + (graph.parent is not None and graph.parent.op_type == "Loop")
                for fed in graph.inputs[again : again + 1]:
                    rows.append(RowPlan("next", fit(short_name(fed.name), 24), self._keys.of(fed, calls)))
            if outer is not None:
                unit.makes = [] if alone else [self._wire(outer, outer_calls)]
                if alone or binding.role in ("carried", "stacked"):
                    name = "last to" if binding.role == "carried" else "to"
                    rows.append(
                        RowPlan(name, fit(short_name(outer.name), 24), self._keys.of(outer, outer_calls))
                    )
            unit.rows = rows
            units.append(unit)
        return units

    def _terminal(self, kind: str, value: Value, calls: Calls, note: str) -> Unit:
        name = value.name if value.graph.kind == "main" else short_name(value.name)
        title, key = fit(name, _LONGEST_TITLE), self._keys.of(value, calls)
        return Unit("input" if kind == "input" else "output", key, title, note=note, calls=calls)


def graph_title(graph: Graph) -> str:
    if graph.parent is None:
        return graph.name or graph.kind
    title, condition = graph.parent_attribute.removesuffix("_branch"), branch_condition(graph)
    return f"{title}: {condition}" if condition else title


def _is_recursive(call: Node, calls: Calls) -> bool:
    return any(node.graph.top is call.function for node in (*calls, call))


def _bound(graph: Graph, calls: Calls, *, is_input: bool) -> tuple[list[Binding], list[Value | None], Calls]:
    """For each of a graph's inputs or outputs, its role and its node's value; and that node's calls."""
    count = len(graph.inputs if is_input else graph.outputs)
    node = graph.parent
    if node is not None:
        bindings = body_inputs(graph) if is_input else body_outputs(graph)
    elif calls:
        node, calls, bindings = calls[-1], calls[:-1], [Binding("", slot) for slot in range(count)]
    else:
        return [Binding("", None)] * count, [None] * count, calls
    values: Sequence[Value | None] = node.inputs if is_input else node.outputs
    found = [values[slot] if slot is not None and slot < len(values) else None for _, slot in bindings]
    return bindings, found, calls
