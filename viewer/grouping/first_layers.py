"""Finds a first layer that differs from the next only by computing a value for all, as T5's position bias."""

from __future__ import annotations

from viewer.grouping.builder import GroupBuilder, Item, common_group, components
from viewer.grouping.group import Group
from viewer.grouping.scopes import numbered
from viewer.grouping.structural_hash import StructuralHash
from viewer.grouping.ungrouped import descriptive_name
from viewer.ir import Node

_SMALLEST_BLOCK = 4


def match_first_layers(builder: GroupBuilder, hashes: StructuralHash) -> bool:
    """Record each such layer in `builder.leads`, and group what it shares. Tell whether there is any."""
    for group in builder.groups():
        if group.kind == "run":
            continue
        siblings = [child.subgroups()[0] if child.kind == "run" else child for child in group.subgroups()]
        by_number = {numbered(sibling.name): sibling for sibling in siblings}
        for found, first in by_number.items():
            second = found and first.parent is group and by_number.get((found[0], found[1] + 1))
            if second and (shared := _difference(builder, hashes, first, second)):
                builder.leads[first] = second
                _group_shared(builder, shared)
    return bool(builder.leads)


def _difference(builder: GroupBuilder, hashes: StructuralHash, first: Group, second: Group) -> list[Node]:
    """Return the nodes that the first layer computes for both, if the layers are otherwise identical."""
    if first.twins is second.twins:
        return []
    own, others = first.nodes(), set(second.nodes())
    if len(own) <= len(others):
        return []
    own.sort(key=builder.position.__getitem__)
    inside, shared = set(own), set[Node]()
    for node in reversed(own):
        consumers = builder.consumers[node]
        is_for_both = not inside.isdisjoint(consumers) and not others.isdisjoint(consumers)
        if is_for_both or (
            consumers and shared.issuperset(consumers) and builder.results.isdisjoint(node.outputs)
        ):
            shared.add(node)
    rest = [node for node in own if node not in shared]
    is_same = len(rest) == len(others) and _labels(builder, hashes, rest) == _labels(
        builder, hashes, [*others]
    )
    return [node for node in own if node in shared] if is_same else []


def _labels(builder: GroupBuilder, hashes: StructuralHash, nodes: list[Node]) -> list[int]:
    labels: dict[Node, int] = {}
    for node in sorted(nodes, key=builder.position.__getitem__):
        inner = tuple(labels[source] for source in builder.sources[node] if source in labels)
        labels[node] = hashes.number((hashes.of_node(node), inner))
    return sorted(labels.values())


def _group_shared(builder: GroupBuilder, shared: list[Node]) -> None:
    items: list[Item] = [*shared]
    for part in components(items, builder.level(Group("block", builder.graph, "", children=items))):
        nodes = [node for node in part if isinstance(node, Node)]
        parent, inside = common_group([builder.home[node] for node in nodes]), set(nodes)
        children = [
            child
            for child in parent.children
            if inside.issuperset(child.nodes() if isinstance(child, Group) else [child])
        ]
        if _SMALLEST_BLOCK <= len(children) < len(parent.children):
            block = builder.new_block(parent, descriptive_name(builder, nodes), children)
            block.is_provisional = True
            builder.wrap(parent, [block])
