"""Turns a graph into layout nodes: one for each drawn node, group, input and output."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from viewer.diagram import terminals
from viewer.diagram.borders import Borders, BorderValues
from viewer.diagram.choices import Choices, initially_open
from viewer.diagram.families import family_of, pattern_family
from viewer.diagram.fit import fit
from viewer.diagram.flat import starts_flat
from viewer.diagram.layout_node import LONGEST_TITLE, InputEdge, LayoutNode, Wires
from viewer.diagram.quantisation import quantised_input_rows
from viewer.diagram.rows import RowPlan, attribute_rows, flow_row, packed_row, value_row
from viewer.diagram.scene import Picker
from viewer.diagram.siblings import short_name
from viewer.grouping import Group, Structure
from viewer.ir import CallStack, Graph, Keys, Node
from viewer.ir.text import count_text, counted
from viewer.ir.wiring import branch_condition
from viewer.ops import input_names

_MOST_VALUE_ROWS, _MOST_PART_ROWS = 8, 12
_COMMUTATIVE = frozenset(
    {"Add", "Mul", "Sum", "Mean", "Min", "Max", "And", "Or", "Xor", "Equal", "BitwiseAnd", "BitwiseOr"}
)
Parts = Sequence[Group | Node]


class LayoutNodeBuilder:
    """Builds the layout nodes of one scene."""

    def __init__(self, keys: Keys, structure: Structure, borders: Borders, choices: Choices) -> None:
        self._keys, self._structure, self._choices = keys, structure, choices
        self._borders, self._folding = borders, borders.folding
        self._wires = Wires(keys, borders.folding.pairs)
        self._view = choices.view
        self._folds_patterns = "chains" not in self._view.options
        self._starting_open: set[Group] = set()
        self._flat: dict[Graph, bool] = {}

    def body(self, graph: Graph, calls: CallStack, *, alone: bool) -> list[LayoutNode]:
        sources = terminals.sources(graph, calls, alone, self._wires, self._folding)
        results = terminals.results(graph, calls, alone, self._wires, self._folding)
        only = self._borders.only
        if only is not None:
            read = self._borders.totals(graph)
            sources = [box for box in sources if box.writes[0].value in read or box.key in self._view.only]
            results = [box for box in results if box.reads[0].wire.value.producer in only]
        if self.is_flat(graph) and not self._folds_patterns:
            return [*sources, *self._layout_nodes(graph.sorted_nodes, calls), *results]
        return [*sources, *self._top_level(self._structure.children(graph), graph, calls), *results]

    def group_alone(self, group: Group, calls: CallStack) -> list[LayoutNode]:
        border = self._borders.of(group)
        sources = [terminals.source(self._wires.of(value, calls)) for value in border.reads]
        results = [terminals.result(self._wires.of(value, calls)) for value in border.writes]
        if group.kind == "run" and self._has_box(group):
            self._starting_open.add(group)
            return [*sources, *self._layout_nodes([group], calls), *results]
        return [*sources, *self._top_level(group.children, group.graph, calls), *results]

    def _node(self, node: Node, calls: CallStack) -> LayoutNode:
        key, folding, wire = self._keys.of(node, calls), self._folding, self._wires.of
        reads = folding.reads(node)
        folded = [(slot, value) for slot, value in enumerate(node.inputs) if value and folding.is_row(value)]
        is_commutative = node.standard_type in _COMMUTATIVE
        is_ordered = len(reads) > 1 and reads[1].slot is not None and not is_commutative
        names = input_names(node) if folded or is_ordered else ()
        rows = [
            packed_row(
                value_row(names[slot] or f"#{slot}", value, self._keys.of(value, calls), folding, calls),
                self._structure.weights.packed(value),
            )
            for slot, value in folded[:_MOST_VALUE_ROWS]
        ]
        if len(folded) > _MOST_VALUE_ROWS:
            rows.append(RowPlan("and", f"{len(folded) - _MOST_VALUE_ROWS:,} more"))
        rows += quantised_input_rows(node, calls, folding.pairs, self._keys)
        if "names" in self._view.options and node.name:
            rows.insert(0, RowPlan(short_name(node, 32), ""))
        if "no-attributes" not in self._view.options:
            rows += attribute_rows(node, calls)
        title = fit(node.op_type, LONGEST_TITLE)
        layout_node = LayoutNode("node", key, title, family_of(node), rows=rows, calls=calls)
        layout_node.name = _stub_name(node)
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
            layout_node.inside = partial(self.body, node.function, (*calls, node), alone=False)
            layout_node.enter = key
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
        title = fit(graph_title(graph), 60)
        layout_node = LayoutNode("graph", key, title, calls=calls, enter=key, is_open=True)
        layout_node.reads = [
            InputEdge(wire(value, calls), dashed=True) for value in self._folding.outer_reads(graph)
        ]
        _, taken, _ = terminals.bound(graph, calls, is_input=False)
        layout_node.writes = [wire(value, calls) for value in taken if value]
        layout_node.inside = partial(self.body, graph, calls, alone=False)
        return layout_node

    def is_flat(self, graph: Graph) -> bool:
        if graph not in self._flat:
            grouping = self._view.grouping
            self._flat[graph] = (
                grouping == "flat" if grouping else starts_flat(graph, self._structure, self._borders)
            )
        return self._flat[graph]

    def _has_box(self, group: Group) -> bool:
        """Tell whether a group gets its own box. If not, its children are drawn in its place."""
        is_pattern = bool(group.pattern) and self._folds_patterns
        is_wanted = is_pattern or (group.kind != "pattern" and not self.is_flat(group.graph))
        return is_wanted and self._borders.of(group).drawn > 1

    def _top_level(self, parts: Parts, graph: Graph, calls: CallStack) -> list[LayoutNode]:
        if not self.is_flat(graph):
            picked = partial(self._choices.picked, calls=calls)
            self._starting_open |= initially_open(parts, self._borders, picked)
        return self._layout_nodes(parts, calls)

    def _layout_nodes(self, parts: Parts, calls: CallStack) -> list[LayoutNode]:
        found = []
        for part in parts:
            if isinstance(part, Node):
                if self._borders.is_drawn(part):
                    found.append(self._node(part, calls))
            elif self._has_box(part):
                found.append(self._group(part, calls))
            else:
                for layout_node in self._layout_nodes(part.children, calls):
                    if part.kind == "module" and not layout_node.note and not self.is_flat(part.graph):
                        layout_node.note = self._title(part)
                    found.append(layout_node)
        return found

    def _group(self, group: Group, calls: CallStack) -> LayoutNode:
        key = self._structure.key(group, calls)
        is_picked = group.parent is not None and self._choices.picked(group.parent, calls) is group
        is_picked = is_picked and not self.is_flat(group.graph)
        chosen = self._choices.chosen(key)
        if chosen is None and self._choices.starts_closed(key):
            chosen = False
        is_open = (group in self._starting_open or is_picked) if chosen is None else chosen
        layout_node = self._box(key, self._title(group), [group], self._borders.of(group), calls, is_open)
        layout_node.enter, layout_node.inside = key, partial(self._layout_nodes, group.children, calls)
        layout_node.is_open = is_open
        if group.pattern and self._folds_patterns:
            layout_node.family = pattern_family(group.pattern)
            if group.kind == "pattern" or self.is_flat(group.graph):
                layout_node.title, layout_node.note, layout_node.closed_rows = group.pattern, "", ()
                layout_node.name = _stub_name(max(group.nodes(), key=lambda node: node.index))
        if group.kind == "run":
            instances, picked = self._choices.instances(group), self._choices.picked(group, calls)
            layout_node.title = self._title(group, group.name, len(instances))
            layout_node.stacked = not layout_node.is_open
            if key in self._choices.summarised and not layout_node.is_open:
                parts = self._part_rows(instances[0])
                layout_node.closed_rows = [*layout_node.closed_rows, RowPlan(layout_node.note, ""), *parts]
            if layout_node.is_open or key in self._choices.summarised:
                keys = [self._structure.key(instance, calls) for instance in instances]
                titles = [fit(instance.name, LONGEST_TITLE) for instance in instances]
                layout_node.note = ""
                layout_node.picker = Picker(
                    keys, titles, instances.index(picked) if picked and layout_node.is_open else -1
                )
            if picked is not None:
                layout_node.inside = partial(self._one_instance, key, instances, picked, calls)
        return layout_node

    def _part_rows(self, instance: Group) -> list[RowPlan]:
        """List the parts of an instance in execution order."""
        parts = self._borders.drawn(instance.children)
        while len(parts) == 1 and isinstance(parts[0], Group):
            parts = self._borders.drawn(parts[0].children)
        shown = parts if len(parts) <= _MOST_PART_ROWS else parts[: _MOST_PART_ROWS - 1]
        titles = [
            fit(part.op_type, LONGEST_TITLE) if isinstance(part, Node) else self._title(part)
            for part in shown
        ]
        rows = [RowPlan(f"{place:>2}", title) for place, title in enumerate(titles, 1)]
        return rows if shown is parts else [*rows, RowPlan("and", f"{len(parts) - len(shown):,} more")]

    def _one_instance(
        self, key: str, instances: list[Group], picked: Group, calls: CallStack
    ) -> list[LayoutNode]:
        """Show one layer of a repeat group.

        The others become collapsed stacks, so every edge stays correct.
        """
        place = instances.index(picked)
        before = self._collapsed_stack(key, instances[:place], calls)
        after = self._collapsed_stack(key, instances[place + 1 :], calls)
        return [*before, *self._layout_nodes([picked], calls), *after]

    def _collapsed_stack(self, key: str, instances: list[Group], calls: CallStack) -> list[LayoutNode]:
        border = self._borders.around(instances, instances[0].graph) if instances else None
        if border is None or not border.drawn:
            return []
        title = self._title(instances[0], _range_name(instances), len(instances))
        layout_node = self._box(key, title, instances, border, calls)
        layout_node.stacked = len(instances) > 1
        layout_node.members = tuple(self._structure.key(instance, calls) for instance in instances)
        return [layout_node]

    def _box(
        self,
        key: str,
        title: str,
        groups: Sequence[Group],
        border: BorderValues,
        calls: CallStack,
        is_open: bool = False,
    ) -> LayoutNode:
        note = f"{sum(group.node_count for group in groups):,} nodes"
        if parameters := sum(group.parameters for group in groups):
            note += f" · {count_text(parameters)} params"
        layout_node = LayoutNode("group", key, title, "group", note, calls=calls)
        layout_node.reads = [
            InputEdge(self._wires.of(v, calls), dashed=v not in border.direct) for v in border.reads
        ]
        layout_node.writes = [self._wires.of(value, calls) for value in border.writes]
        if not is_open and "no-shapes" not in self._view.options and border.writes:
            inputs = dict.fromkeys(value for value in border.reads if value in border.direct)
            taken, given = self._structure.captions.main_path(groups, inputs, dict.fromkeys(border.writes))
            layout_node.closed_rows = [flow_row(taken, given or border.writes[-1])]
        return layout_node

    def _title(self, group: Group, name: str = "", count: int = 1) -> str:
        captions = self._structure.captions
        title = fit(name or captions.name(group), LONGEST_TITLE if group.is_provisional else 28)
        title += f" ×{count}" if count > 1 else ""
        return f"{title} · {fit(kind, LONGEST_TITLE)}" if (kind := captions.kind(group)) else title


def graph_title(graph: Graph) -> str:
    if graph.parent is None:
        return graph.name or graph.kind
    title, condition = graph.parent_attribute.removesuffix("_branch"), branch_condition(graph)
    return f"{title}: {condition}" if condition else title


def _size(graph: Graph) -> str:
    return counted(sum(len(each.nodes) for each in graph.with_nested()), "node")


def _stub_name(node: Node) -> str:
    """Return a node's name. A name that is only a number says little without the operator."""
    return f"{node.op_type} {node.name}" if node.name.isdigit() else node.name


def _is_recursive(call: Node, calls: CallStack) -> bool:
    return any(node.graph.top is call.function for node in (*calls, call))


def _range_name(instances: Sequence[Group]) -> str:
    first, last = instances[0].name, instances[-1].name
    stem = first.rstrip("0123456789")
    return first if first == last else f"{first}-{last.removeprefix(stem)}"
