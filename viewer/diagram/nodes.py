"""Turns a graph into layout nodes: one for each drawn node, group, input and output."""

from __future__ import annotations

from functools import partial

from viewer.diagram import terminals
from viewer.diagram.borders import Borders
from viewer.diagram.choices import Choices
from viewer.diagram.families import family_of
from viewer.diagram.fit import fit, short_name
from viewer.diagram.groups import GroupNodeBuilder
from viewer.diagram.layout_node import LONGEST_TITLE, InputEdge, LayoutNode, Wires
from viewer.diagram.rows import RowPlan, attribute_rows, value_row
from viewer.grouping import Group, Structure
from viewer.ir import CallStack, Graph, Keys, Node
from viewer.ir.text import counted
from viewer.ir.wiring import branch_condition
from viewer.ops import input_names

_MOST_VALUE_ROWS = 8
_COMMUTATIVE = frozenset(
    {"Add", "Mul", "Sum", "Mean", "Min", "Max", "And", "Or", "Xor", "Equal", "BitwiseAnd", "BitwiseOr"}
)


class LayoutNodeBuilder:
    """Builds the layout nodes of one scene."""

    def __init__(self, keys: Keys, structure: Structure, borders: Borders, choices: Choices) -> None:
        self._keys, self._borders, self._folding = keys, borders, borders.folding
        self._wires = Wires(keys)
        self._view = choices.view
        self.groups = GroupNodeBuilder(structure, borders, choices, self._wires, self._node)

    def body(self, graph: Graph, calls: CallStack, *, alone: bool) -> list[LayoutNode]:
        sources = terminals.sources(graph, calls, alone, self._wires, self._folding)
        results = terminals.results(graph, calls, alone, self._wires)
        only = self._borders.only
        if only is not None:
            read = self._borders.totals(graph)
            sources = [
                layout_node
                for layout_node in sources
                if layout_node.writes[0].value in read or layout_node.key in self._view.only
            ]
            results = [
                layout_node for layout_node in results if layout_node.reads[0].wire.value.producer in only
            ]
        return [*sources, *self.groups.of_graph(graph, calls), *results]

    def group_alone(self, group: Group, calls: CallStack) -> list[LayoutNode]:
        border = self._borders.of(group)
        return [
            *[terminals.source(self._wires.of(value, calls)) for value in border.reads],
            *self.groups.inside_root(group, calls),
            *[terminals.result(self._wires.of(value, calls)) for value in border.writes],
        ]

    def _node(self, node: Node, calls: CallStack) -> LayoutNode:
        key, folding, wire = self._keys.of(node, calls), self._folding, self._wires.of
        reads = folding.reads(node)
        folded = [(slot, value) for slot, value in enumerate(node.inputs) if value and folding.is_row(value)]
        is_ordered = (
            len(reads) > 1
            and reads[1].slot is not None
            and (node.op_type not in _COMMUTATIVE or bool(node.domain))
        )
        names = input_names(node) if folded or is_ordered else ()
        rows = [
            value_row(names[slot] or f"#{slot}", value, self._keys.of(value, calls), folding)
            for slot, value in folded[:_MOST_VALUE_ROWS]
        ]
        if len(folded) > _MOST_VALUE_ROWS:
            rows.append(RowPlan("and", f"{len(folded) - _MOST_VALUE_ROWS:,} more"))
        if "names" in self._view.options and node.name:
            rows.insert(0, RowPlan(fit(short_name(node.name), 32), ""))
        if "no-attributes" not in self._view.options:
            rows += attribute_rows(node, calls)
        layout_node = LayoutNode(
            "node", key, fit(node.op_type, LONGEST_TITLE), family_of(node), "", rows, calls
        )
        layout_node.writes = [wire(value, calls) for value in node.outputs if value]
        layout_node.reads = [
            InputEdge(wire(value, calls), dashed=True)
            if slot is None
            else InputEdge(wire(value, calls), (names[slot] or str(slot)) if is_ordered else "", slot)
            for value, slot in reads
        ]
        if node.subgraphs:
            self._add_subgraphs(layout_node, node, calls)
        elif node.function is not None and not _is_recursive(node, calls):
            layout_node.inside, layout_node.enter = (
                partial(self.body, node.function, (*calls, node), alone=False),
                key,
            )
        return layout_node

    def _add_subgraphs(self, layout_node: LayoutNode, node: Node, calls: CallStack) -> None:
        graphs = sorted(node.subgraphs, key=lambda graph: graph.parent_attribute != "then_branch")
        layout_node.closed_rows = [
            RowPlan(fit(graph_title(graph), 32) + " ·", _size(graph), self._keys.of(graph, calls))
            for graph in graphs[:_MOST_VALUE_ROWS]
        ]
        if len(graphs) == 1:
            layout_node.inside = partial(self.body, graphs[0], calls, alone=False)
            layout_node.enter = self._keys.of(graphs[0], calls)
        else:
            layout_node.inside = lambda: [self._branch(graph, calls) for graph in graphs]

    def _branch(self, graph: Graph, calls: CallStack) -> LayoutNode:
        key, wire = self._keys.of(graph, calls), self._wires.of
        layout_node = LayoutNode(
            "graph", key, fit(graph_title(graph), 60), calls=calls, enter=key, is_open=True
        )
        layout_node.reads = [
            InputEdge(wire(value, calls), dashed=True) for value in self._folding.outer_reads(graph)
        ]
        layout_node.writes = [
            wire(value, calls) for value in terminals.bound(graph, calls, is_input=False)[1] if value
        ]
        layout_node.inside = partial(self.body, graph, calls, alone=False)
        return layout_node


def graph_title(graph: Graph) -> str:
    if graph.parent is None:
        return graph.name or graph.kind
    title, condition = graph.parent_attribute.removesuffix("_branch"), branch_condition(graph)
    return f"{title}: {condition}" if condition else title


def _size(graph: Graph) -> str:
    return counted(len(graph.nodes), "node")


def _is_recursive(call: Node, calls: CallStack) -> bool:
    return any(node.graph.top is call.function for node in (*calls, call))
