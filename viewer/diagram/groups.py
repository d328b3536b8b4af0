"""Units for modules, well-known chains and runs of identical blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from viewer.diagram.borders import Borders, BorderValues
from viewer.diagram.choices import Choices, subgroups
from viewer.diagram.defaults import architecture, starts_flat
from viewer.diagram.families import pattern_family
from viewer.diagram.fit import fit
from viewer.diagram.rows import flow_row
from viewer.diagram.scene import Picker
from viewer.diagram.unit import LONGEST_TITLE, Intake, LayoutNode
from viewer.diagram.wires import Wires
from viewer.grouping import Group, Structure
from viewer.ir import Calls, Graph, Node
from viewer.ir.text import count_text

Parts = Sequence[Group | Node]
_FEWEST_PARAMETERS = 32
"""Fewer are only axes and epsilons."""


class Groups:
    def __init__(
        self,
        structure: Structure,
        borders: Borders,
        choices: Choices,
        wires: Wires,
        node_unit: Callable[[Node, Calls], LayoutNode],
    ) -> None:
        self._structure, self._borders, self._choices, self._wires = structure, borders, choices, wires
        self._node_unit = node_unit
        self._view = choices.view
        self._folds_chains = "chains" not in self._view.options
        self._starting_open: set[Group] = set()
        self._flat: dict[Graph, bool] = {}

    def is_flat(self, graph: Graph) -> bool:
        if graph not in self._flat:
            grouping = self._view.grouping
            self._flat[graph] = grouping == "flat" if grouping else starts_flat(graph, self._borders)
        return self._flat[graph]

    def has_box(self, group: Group) -> bool:
        """False where its children stand in its place."""
        is_chain = bool(group.pattern) and self._folds_chains
        is_wanted = is_chain or (group.kind != "pattern" and not self.is_flat(group.graph))
        return is_wanted and self._borders.of(group).drawn > 1

    def of_graph(self, graph: Graph, calls: Calls) -> list[LayoutNode]:
        if self.is_flat(graph) and not self._folds_chains:
            return self._units(graph.sorted_nodes, calls)
        return self._top_level(self._structure.children(graph), graph, calls)

    def inside_root(self, group: Group, calls: Calls) -> list[LayoutNode]:
        if group.kind == "run" and self.has_box(group):
            self._starting_open.add(group)
            return self._units([group], calls)
        return self._top_level(group.children, group.graph, calls)

    def _top_level(self, parts: Parts, graph: Graph, calls: Calls) -> list[LayoutNode]:
        if not self.is_flat(graph):
            self._starting_open |= architecture(
                parts, self._borders, partial(self._choices.picked, calls=calls)
            )
        return self._units(parts, calls)

    def _units(self, parts: Parts, calls: Calls) -> list[LayoutNode]:
        return list(self._each_unit(parts, calls))

    def _each_unit(self, parts: Parts, calls: Calls) -> Iterator[LayoutNode]:
        for part in parts:
            if isinstance(part, Node):
                if self._borders.is_drawn(part):
                    yield self._node_unit(part, calls)
            elif self.has_box(part):
                yield self._group(part, calls)
            else:
                for unit in self._each_unit(part.children, calls):
                    if part.kind == "module" and not unit.note and not self.is_flat(part.graph):
                        unit.note = _title(part)
                    yield unit

    def _group(self, group: Group, calls: Calls) -> LayoutNode:
        key = self._structure.key(group, calls)
        unit = self._box(key, _title(group), [group], self._borders.of(group), calls)
        unit.enter, unit.inside = key, partial(self._units, group.children, calls)
        is_picked = group.parent is not None and self._choices.picked(group.parent, calls) is group
        is_picked = is_picked and not self.is_flat(group.graph)
        chosen = self._choices.chosen(key)
        unit.is_open = (group in self._starting_open or is_picked) if chosen is None else chosen
        if group.pattern and self._folds_chains:
            unit.family = pattern_family(group.pattern)
            if group.kind == "pattern" or self.is_flat(group.graph):
                unit.title, unit.note, unit.closed_rows = group.pattern, "", ()
        if group.kind == "run":
            instances, picked = subgroups(group), self._choices.picked(group, calls)
            unit.title, unit.stacked = _pile_title(instances, group.name), not unit.is_open
            if unit.is_open:
                keys = [self._structure.key(instance, calls) for instance in instances]
                titles = [fit(instance.name, LONGEST_TITLE) for instance in instances]
                unit.note, unit.picker = "", Picker(keys, titles, instances.index(picked) if picked else -1)
            if picked is not None:
                unit.inside = partial(self._one_instance, key, instances, picked, calls)
        return unit

    def _one_instance(
        self, key: str, instances: list[Group], picked: Group, calls: Calls
    ) -> list[LayoutNode]:
        """The others stay in the picture as piles, so that every edge still leads where it truly does."""
        place = instances.index(picked)
        before, after = (
            self._pile(key, instances[:place], calls),
            self._pile(key, instances[place + 1 :], calls),
        )
        return [*before, *self._units([picked], calls), *after]

    def _pile(self, key: str, instances: list[Group], calls: Calls) -> list[LayoutNode]:
        border = self._borders.around(instances, instances[0].graph) if instances else None
        if border is None or not border.drawn:
            return []
        unit = self._box(key, _pile_title(instances, _range_name(instances)), instances, border, calls)
        unit.stacked = len(instances) > 1
        unit.members = tuple(self._structure.key(instance, calls) for instance in instances)
        return [unit]

    def _box(
        self, key: str, title: str, groups: Sequence[Group], border: BorderValues, calls: Calls
    ) -> LayoutNode:
        note = f"{sum(group.node_count for group in groups):,} nodes"
        if (parameters := sum(group.parameters for group in groups)) >= _FEWEST_PARAMETERS:
            note += f" · {count_text(parameters)} params"
        unit = LayoutNode("group", key, title, "group", note, calls=calls)
        unit.reads = [Intake(self._wires.of(v, calls), dashed=v not in border.direct) for v in border.reads]
        unit.makes = [self._wires.of(value, calls) for value in border.makes]
        if "no-shapes" not in self._view.options and border.makes:
            # What a module reads first and makes last is its main stream; masks and caches are not.
            taken = next((value for value in border.reads if value in border.direct), None)
            unit.closed_rows = [flow_row(taken, border.makes[-1])]
        return unit


def _title(group: Group) -> str:
    kind = group.class_name or group.pattern
    name = fit(group.name, 28)
    return f"{name} · {fit(kind, 24)}" if kind and kind != group.name else name


def _pile_title(instances: Sequence[Group], name: str) -> str:
    kind = instances[0].class_name or instances[0].pattern
    count = f" ×{len(instances)}" if len(instances) > 1 else ""
    return fit(name, 28) + count + (f" · {fit(kind, 24)}" if kind else "")


def _range_name(instances: Sequence[Group]) -> str:
    first, last = instances[0].name, instances[-1].name
    stem = first.rstrip("0123456789")
    return first if first == last else f"{first}-{last.removeprefix(stem)}"
