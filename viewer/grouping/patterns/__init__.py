"""Finds known operator patterns. Edges and constants are checked, because a wrong name is worse than none."""

from __future__ import annotations

from collections import Counter

from viewer.grouping.builder import GroupBuilder, common_group
from viewer.grouping.group import Group, lineage
from viewer.grouping.patterns.matchers import MATCHERS
from viewer.grouping.patterns.wiring import is_inverse_root, sole_operator
from viewer.ir import Node


def find_patterns(builder: GroupBuilder) -> None:
    sizes = Counter[Group]({copy: len(copy.children) for copy in builder.copies})
    for group in reversed(builder.groups()):
        sizes[group] = sum(sizes[child] if isinstance(child, Group) else 1 for child in group.children)
    taken: set[Node] = set()
    for node in builder.nodes:
        for name, matcher in MATCHERS.get("Sqrt" if is_inverse_root(node) else sole_operator(node), ()):
            match = matcher(node)
            nodes = list(dict.fromkeys(filter(None, match)))
            is_complete = match and all(n in builder.home for n in match)
            if is_complete and taken.isdisjoint(nodes) and _has_one_output(builder, nodes):
                builder.will_join(nodes)
                _name_pattern(builder, name, nodes, sizes)
                taken.update(nodes)
                break
    if taken:
        builder.fill()


def _has_one_output(builder: GroupBuilder, nodes: list[Node]) -> bool:
    """Tell whether only the last node's output is used outside the nodes."""
    inside = set(nodes)
    for node in nodes[:-1]:
        for value in node.outputs:
            if value in builder.results:
                return False
            for user, _ in builder.folding.pairs.uses(value) if value else ():
                if user not in inside and builder.folding.host(user) not in inside:
                    return False
    return True


def _name_pattern(builder: GroupBuilder, name: str, nodes: list[Node], sizes: Counter[Group]) -> None:
    homes = [builder.home[node] for node in nodes]
    group = common_group(homes)
    if group is builder.root or sizes[group] > len(nodes):
        depth = len(lineage(group))
        covered = Counter(lineage(home)[depth] for home in homes if home is not group)
        if any(sizes[module] > count for module, count in covered.items()):
            return  # The pattern would take nodes out of a module.
        group = Group("pattern", builder.graph, name, parent=group)
    group.pattern, group.class_name = name, group.class_name or name
    builder.home.update(dict.fromkeys(nodes, group))
