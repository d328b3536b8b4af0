"""What a group's box says: its name, what it is, and its main data path.

Each is computed when it is first asked for, because most groups are never drawn.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import filterfalse
from operator import attrgetter

from viewer.grouping.folding import Folding
from viewer.grouping.group import Group
from viewer.grouping.roles import LARGEST_ROLE, role_of
from viewer.grouping.roles.region import HEAVY, Region
from viewer.grouping.summary import summary_of
from viewer.ir import Graph, Node, Value

_CONTAINERS = frozenset({"ModuleDict", "ModuleList", "Sequential"})
"""The classes that say nothing about their contents."""
_SMALL_GROUP = 12
_INDEX = attrgetter("index")
_COUNTABLE = ("block", "bottleneck", "layer", "residual")


class Captions:
    def __init__(self, folding: Folding) -> None:
        self._folding = folding
        self._positions: dict[Graph, Callable[[Node], int]] = {}
        self._roles: dict[Group, str] = {}
        self._kinds: dict[Group, str] = {}

    def region(self, group: Group) -> Region:
        graph = group.graph
        if graph not in self._positions:
            is_sorted = graph.sorted_nodes == sorted(graph.nodes, key=_INDEX)
            self._positions[graph] = (
                _INDEX if is_sorted else {n: at for at, n in enumerate(graph.sorted_nodes)}.__getitem__
            )
        nodes = filterfalse(self._folding.hidden.__contains__, group.nodes())
        return Region(sorted(nodes, key=self._positions[graph]), self._folding)

    def role(self, group: Group) -> str:
        """Return what the structure shows a group to be, such as `self-attention`, or nothing."""
        if group.kind == "run":
            return self.role(group.subgroups()[0])
        if group not in self._roles:
            self._roles[group] = "" if group.pattern else role_of(self.region(group))
        return self._roles[group]

    def name(self, group: Group) -> str:
        """Return the name to show. It replaces a provisional name, which lives on only in the key."""
        if not group.is_provisional:
            return group.name
        return self.role(group) or summary_of(group, self.region(group))

    def full_name(self, group: Group) -> str:
        """Return the name to show in a list, which is a module's whole path."""
        return group.path if group.path and not group.is_provisional else self.name(group)

    def kind(self, group: Group) -> str:
        """Return the text that follows the name: a class, a role or a summary, if it adds anything."""
        if group.kind == "run":
            return self.kind(group.subgroups()[0])
        if group not in self._kinds:
            self._kinds[group] = self._kind(group)
        return self._kinds[group]

    def _kind(self, group: Group) -> str:
        if given := group.pattern if group.class_name in ("", *_CONTAINERS) else group.class_name:
            return "" if given == group.name else given
        if group.is_provisional:
            return ""
        if role := self.role(group):
            is_said = all(word[:3] in group.name.lower() for word in re.split(r"\W", role))
            return "" if is_said else role
        if layers := self._layers(group):
            return layers
        region = self.region(group)
        is_numbered = any(map(str.isdigit, group.name)) and len(region.nodes) <= LARGEST_ROLE
        is_small = len(region.nodes) <= _SMALL_GROUP and bool(region.heavy)
        if len(region.nodes) < 2 or not (is_numbered or is_small or group.kind == "block"):
            return ""
        summary = summary_of(group, region)
        return "" if summary.lower() in group.name.lower() else summary

    def _layers(self, group: Group) -> str:
        """Count the layers of a group that has layers of one kind, and at most one other projection."""
        counts: Counter[str] = Counter()
        others = _heavy_count(group)
        pending = [(child, 1) for child in group.subgroups()]
        for child, repeats in pending:
            if child.kind == "run":
                # The instances are alike, so the first one stands for all.
                pending.append((child.subgroups()[0], repeats * len(child.subgroups())))
            elif (role := self.role(child)).endswith(_COUNTABLE):
                counts[role] += repeats
                others -= repeats * _heavy_count(child)
            elif 2 * repeats * child.node_count > group.node_count:
                pending += [(inner, repeats) for inner in child.subgroups()]
        if "inverted bottleneck" in counts:  # An inverted residual is one with a shortcut.
            counts["inverted bottleneck"] += counts.pop("inverted residual", 0)
        for role, count in counts.items():
            if len(counts) == 1 and count > 1 and others <= 1:
                return f"{count} {role}s"
        return ""

    def main_path(
        self, groups: Sequence[Group], inputs: Collection[Value], outputs: Collection[Value]
    ) -> tuple[Value | None, Value | None]:
        """Choose the input and the output that the most layers lie between. Masks and caches pass few."""
        if len(inputs) <= 1 and len(outputs) <= 1:
            return next(iter(inputs), None), next(iter(outputs), None)
        if len(groups) > 1:
            return self.main_path(groups[:1], inputs, ())[0], self.main_path(groups[-1:], (), outputs)[1]
        if groups[0].kind == "run":
            return self.main_path(groups[0].subgroups(), inputs, outputs)
        region = self.region(groups[0])
        paths: dict[Value, tuple[int, Value | None]] = {value: (0, value) for value in inputs}
        best: tuple[int, Value | None, Value | None] = (-1, None, None)
        for node in region.nodes:
            reached = [paths.get(value, (-1, None)) for value in region.data(node)]
            depth, start = max(reached, key=lambda path: path[0], default=(-1, None))
            depth += node.onnx_type in HEAVY or bool(node.subgraphs or node.function)
            for value in reversed(node.outputs):
                if value is not None:
                    paths[value] = depth, start
                    if (value in outputs or not outputs) and depth >= best[0]:
                        best = depth, start, value
        return best[1] or next(iter(inputs), None), (best[2] or next(iter(outputs))) if outputs else None


def _heavy_count(group: Group) -> int:
    return sum(node.onnx_type in HEAVY for node in group.nodes())
