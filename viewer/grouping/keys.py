"""Gives each group of a graph the last step of its key."""

from __future__ import annotations

from collections import Counter

from viewer.grouping.group import Group
from viewer.ir import Graph, Keys
from viewer.ir.keys import escape

IN_GRAPH = "@@"
"""In a group's key, separates the group's path from the last step of its subgraph's key."""


class GroupKeys:
    def __init__(self, graph: Graph, keys: Keys, groups: list[Group]) -> None:
        is_nested = graph.kind in ("subgraph", "training")
        self._suffix = IN_GRAPH + keys.of(graph).rpartition(">")[2] if is_nested else ""
        self._occurrences: Counter[str] = Counter()
        self.groups: dict[str, Group] = {}
        self.of_group: dict[Group, str] = {}
        self.update(groups)

    def update(self, groups: list[Group]) -> None:
        """Add the new groups. The key of a repeat group that is gone leads to where its first member is."""
        current = set(groups)
        for old in [group for group in self.of_group if group not in current]:
            step, heir = self.of_group.pop(old), old.subgroups()[0]
            if heir.parent is not None and heir.parent.kind == "run":
                heir = heir.parent
                if heir.path == old.path:
                    self.of_group.setdefault(heir, step)
            self.groups[step] = heir
        # Repeat groups get their keys last, because one may have the same path as its first member.
        for group in sorted(groups, key=lambda group: group.kind == "run"):
            if group not in self.of_group:
                name = escape(group.path)
                self._occurrences[name] += 1
                occurrence = f"~{self._occurrences[name]}" if self._occurrences[name] > 1 else ""
                step = f"m:{name}{occurrence}{self._suffix}"
                self.groups[step], self.of_group[group] = group, step
