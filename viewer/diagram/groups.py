"""Builds the layout nodes for modules, operator patterns and repeat groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from viewer.diagram.borders import Borders, BorderValues
from viewer.diagram.choices import Choices, initially_open, starts_flat, subgroups
from viewer.diagram.families import pattern_family
from viewer.diagram.fit import fit
from viewer.diagram.layout_node import LONGEST_TITLE, InputEdge, LayoutNode, Wires
from viewer.diagram.rows import flow_row
from viewer.diagram.scene import Picker
from viewer.grouping import Group, Structure
from viewer.ir import CallStack, Graph, Node
from viewer.ir.text import count_text

Parts = Sequence[Group | Node]
_FEWEST_PARAMETERS = 32
"""A smaller parameter count is not shown, because it comes only from constants such as axes."""


class GroupNodeBuilder:
    def __init__(
        self,
        structure: Structure,
        borders: Borders,
        choices: Choices,
        wires: Wires,
        build_node: Callable[[Node, CallStack], LayoutNode],
    ) -> None:
        self._structure, self._borders, self._choices, self._wires = structure, borders, choices, wires
        self._build_node = build_node
        self._view = choices.view
        self._folds_patterns = "chains" not in self._view.options
        self._starting_open: set[Group] = set()
        self._flat: dict[Graph, bool] = {}

    def is_flat(self, graph: Graph) -> bool:
        if graph not in self._flat:
            grouping = self._view.grouping
            self._flat[graph] = grouping == "flat" if grouping else starts_flat(graph, self._borders)
        return self._flat[graph]

    def has_box(self, group: Group) -> bool:
        """Tell whether a group gets its own box. If not, its children are drawn in its place."""
        is_pattern = bool(group.pattern) and self._folds_patterns
        is_wanted = is_pattern or (group.kind != "pattern" and not self.is_flat(group.graph))
        return is_wanted and self._borders.of(group).drawn > 1

    def of_graph(self, graph: Graph, calls: CallStack) -> list[LayoutNode]:
        if self.is_flat(graph) and not self._folds_patterns:
            return self._layout_nodes(graph.sorted_nodes, calls)
        return self._top_level(self._structure.children(graph), graph, calls)

    def inside_root(self, group: Group, calls: CallStack) -> list[LayoutNode]:
        if group.kind == "run" and self.has_box(group):
            self._starting_open.add(group)
            return self._layout_nodes([group], calls)
        return self._top_level(group.children, group.graph, calls)

    def _top_level(self, parts: Parts, graph: Graph, calls: CallStack) -> list[LayoutNode]:
        if not self.is_flat(graph):
            self._starting_open |= initially_open(
                parts, self._borders, partial(self._choices.picked, calls=calls)
            )
        return self._layout_nodes(parts, calls)

    def _layout_nodes(self, parts: Parts, calls: CallStack) -> list[LayoutNode]:
        return list(self._each_layout_node(parts, calls))

    def _each_layout_node(self, parts: Parts, calls: CallStack) -> Iterator[LayoutNode]:
        for part in parts:
            if isinstance(part, Node):
                if self._borders.is_drawn(part):
                    yield self._build_node(part, calls)
            elif self.has_box(part):
                yield self._group(part, calls)
            else:
                for layout_node in self._each_layout_node(part.children, calls):
                    if part.kind == "module" and not layout_node.note and not self.is_flat(part.graph):
                        layout_node.note = _title(part)
                    yield layout_node

    def _group(self, group: Group, calls: CallStack) -> LayoutNode:
        key = self._structure.key(group, calls)
        layout_node = self._box(key, _title(group), [group], self._borders.of(group), calls)
        layout_node.enter, layout_node.inside = key, partial(self._layout_nodes, group.children, calls)
        is_picked = group.parent is not None and self._choices.picked(group.parent, calls) is group
        is_picked = is_picked and not self.is_flat(group.graph)
        chosen = self._choices.chosen(key)
        layout_node.is_open = (group in self._starting_open or is_picked) if chosen is None else chosen
        if group.pattern and self._folds_patterns:
            layout_node.family = pattern_family(group.pattern)
            if group.kind == "pattern" or self.is_flat(group.graph):
                layout_node.title, layout_node.note, layout_node.closed_rows = group.pattern, "", ()
        if group.kind == "run":
            instances, picked = subgroups(group), self._choices.picked(group, calls)
            layout_node.title, layout_node.stacked = (
                _stack_title(instances, group.name),
                not layout_node.is_open,
            )
            if layout_node.is_open:
                keys = [self._structure.key(instance, calls) for instance in instances]
                titles = [fit(instance.name, LONGEST_TITLE) for instance in instances]
                layout_node.note, layout_node.picker = (
                    "",
                    Picker(keys, titles, instances.index(picked) if picked else -1),
                )
            if picked is not None:
                layout_node.inside = partial(self._one_instance, key, instances, picked, calls)
        return layout_node

    def _one_instance(
        self, key: str, instances: list[Group], picked: Group, calls: CallStack
    ) -> list[LayoutNode]:
        """Show one layer of a repeat group.

        The others become collapsed stacks, so every edge stays correct.
        """
        place = instances.index(picked)
        before, after = (
            self._collapsed_stack(key, instances[:place], calls),
            self._collapsed_stack(key, instances[place + 1 :], calls),
        )
        return [*before, *self._layout_nodes([picked], calls), *after]

    def _collapsed_stack(self, key: str, instances: list[Group], calls: CallStack) -> list[LayoutNode]:
        border = self._borders.around(instances, instances[0].graph) if instances else None
        if border is None or not border.drawn:
            return []
        layout_node = self._box(
            key, _stack_title(instances, _range_name(instances)), instances, border, calls
        )
        layout_node.stacked = len(instances) > 1
        layout_node.members = tuple(self._structure.key(instance, calls) for instance in instances)
        return [layout_node]

    def _box(
        self, key: str, title: str, groups: Sequence[Group], border: BorderValues, calls: CallStack
    ) -> LayoutNode:
        note = f"{sum(group.node_count for group in groups):,} nodes"
        if (parameters := sum(group.parameters for group in groups)) >= _FEWEST_PARAMETERS:
            note += f" · {count_text(parameters)} params"
        layout_node = LayoutNode("group", key, title, "group", note, calls=calls)
        layout_node.reads = [
            InputEdge(self._wires.of(v, calls), dashed=v not in border.direct) for v in border.reads
        ]
        layout_node.writes = [self._wires.of(value, calls) for value in border.writes]
        if "no-shapes" not in self._view.options and border.writes:
            # A module's first input and last output are its main data, not masks or caches.
            taken = next((value for value in border.reads if value in border.direct), None)
            layout_node.closed_rows = [flow_row(taken, border.writes[-1])]
        return layout_node


def _title(group: Group) -> str:
    kind = group.class_name or group.pattern
    name = fit(group.name, 28)
    return f"{name} · {fit(kind, 24)}" if kind and kind != group.name else name


def _stack_title(instances: Sequence[Group], name: str) -> str:
    kind = instances[0].class_name or instances[0].pattern
    count = f" ×{len(instances)}" if len(instances) > 1 else ""
    return fit(name, 28) + count + (f" · {fit(kind, 24)}" if kind else "")


def _range_name(instances: Sequence[Group]) -> str:
    first, last = instances[0].name, instances[-1].name
    stem = first.rstrip("0123456789")
    return first if first == last else f"{first}-{last.removeprefix(stem)}"
