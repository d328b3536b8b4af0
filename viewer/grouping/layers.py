"""Groups each loose convolution with its norm and activation, in graphs whose branches hide their blocks."""

from __future__ import annotations

from viewer.grouping.builder import GroupBuilder, Item, Level
from viewer.grouping.group import Group
from viewer.grouping.labels import complete_labels
from viewer.grouping.roles.layers import excitation_from, residual_block
from viewer.grouping.roles.region import ACTIVATIONS, ARITHMETIC, CONVOLUTIONS, NORMS, Region
from viewer.grouping.ungrouped import group_leftovers
from viewer.ir import Node

_FEWEST_CONVOLUTIONS = 8
_FEWEST_IN_TWO_BLOCKS = 4
_LONGEST_LAYER, _LONGEST_STAGE = 24, 48
_CROWDED = 32
_FOLLOWERS = ACTIVATIONS | ARITHMETIC | NORMS


def group_layers(builder: GroupBuilder) -> bool:
    """Tell whether any group was added."""
    added = False
    for group in builder.groups():
        nodes = [child for child in group.children if isinstance(child, Node)]
        convolutions = sum(node.onnx_type in CONVOLUTIONS for node in nodes)
        is_unnamed = group.kind == "block" or (group is builder.root and builder.graph.dialect is not None)
        if convolutions >= _FEWEST_IN_TWO_BLOCKS and is_unnamed and _divide(builder, group):
            added = True
            continue
        if convolutions < _FEWEST_CONVOLUTIONS:
            continue
        level = builder.level(group)
        if level.unsorted:
            continue
        region, ranks = Region(nodes, builder.folding), {item: at for at, item in enumerate(level.items)}
        layers: list[Group] = []
        taken: set[Item] = set()
        for item in level.items:
            if isinstance(item, Node) and item not in taken:
                items = [*excitation_from(region, item)] or _layer_from(builder, item, level, ranks)
                if len(items) > 1 and taken.isdisjoint(items):
                    taken.update(items)
                    layers.append(builder.new_block(group, f"layer.{len(layers)}", items))
        group.children = level.items
        builder.wrap(group, layers)
        if layers and len(group.children) >= _CROWDED:
            _group_branches(builder, group)
            group_leftovers(builder, group)
        added |= bool(layers)
    if added:
        complete_labels(builder)
    return added


def _divide(builder: GroupBuilder, block: Group) -> bool:
    """Group the residual blocks in a block that has several, as a stage of ResNet-18 does."""
    sums = [c for c in block.children if isinstance(c, Node) and c.onnx_type in ("Add", "Sum")]
    sums = [node for node in sums if len(builder.folding.reads(node)) == 2]
    if len(sums) < 2 or len(block.children) > _LONGEST_STAGE or (level := builder.level(block)).unsorted:
        return False
    found, items, start = [], level.items, 0
    for stop, item in enumerate(items, 1):
        if item not in sums:
            continue
        after = items[stop] if stop < len(items) else None
        end = stop + (isinstance(after, Node) and after.onnx_type in ACTIVATIONS)
        # At the top level, the shortest section leaves out the pooling before the first block.
        starts = range(start, stop)[:: -1 if block is builder.root else 1]
        if section := next((items[at:end] for at in starts if _is_residual(builder, items[at:end])), None):
            found.append(section)
            start = end
    if len(found) > 1:
        # The top level may have stages that are called blocks.
        name = "unit" if block is builder.root else "block"
        builder.wrap(block, [builder.new_block(block, f"{name}.{n}", items) for n, items in enumerate(found)])
    return len(found) > 1


def _is_residual(builder: GroupBuilder, items: list[Item]) -> bool:
    nodes = [node for item in items for node in (item.nodes() if isinstance(item, Group) else [item])]
    return bool(residual_block(Region(sorted(nodes, key=builder.position.__getitem__), builder.folding)))


def _group_branches(builder: GroupBuilder, parent: Group) -> None:
    """Group each series of boxes that has a convolution, and that no edge joins or leaves on its way."""
    level = builder.level(parent)
    chains: dict[Item, list[Item]] = {}
    for item in level.items:
        sources = level.sources[item]
        follows = len(sources) == len(level.consumers[sources[0]]) == 1 if sources else False
        # A node that joins branches stays outside, where it shows how they meet.
        chains[item] = chains.pop(sources[0]) if follows and len(level.sources[sources[0]]) < 2 else []
        chains[item].append(item)
    found = [
        chain
        for chain in chains.values()
        if 1 < len(chain) < len(level.items) and any(map(_has_convolution, chain))
    ]
    builder.wrap(parent, [builder.new_block(parent, f"branch.{n}", chain) for n, chain in enumerate(found)])


def _has_convolution(item: Item) -> bool:
    return any(
        node.onnx_type in CONVOLUTIONS for node in (item.nodes() if isinstance(item, Group) else [item])
    )


def _layer_from(builder: GroupBuilder, first: Node, level: Level, ranks: dict[Item, int]) -> list[Item]:
    """Return a convolution and the longest series of elementwise steps after it that has one output."""
    if first.onnx_type not in CONVOLUTIONS:
        return []
    items: list[Item] = [first]
    waiting, length = set(level.consumers[first]), 1
    while waiting and not (
        isinstance(last := items[-1], Node) and builder.results.intersection(last.outputs)
    ):
        item = min(waiting, key=ranks.__getitem__)
        is_elementwise = item.onnx_type in _FOLLOWERS if isinstance(item, Node) else item.kind == "pattern"
        if (
            len(items) > _LONGEST_LAYER
            or not is_elementwise
            or not set(items).issuperset(level.sources[item])
        ):
            break
        waiting.remove(item)
        items.append(item)
        length = length if waiting else len(items)
        waiting.update(level.consumers[item])
    return items[:length]
