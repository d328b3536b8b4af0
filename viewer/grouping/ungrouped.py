"""Groups the leftover nodes between large groups, so that the level shows the model's architecture."""

from __future__ import annotations

from collections import Counter

from viewer.grouping.builder import GroupBuilder, Item, Level, components
from viewer.grouping.group import Group
from viewer.grouping.labels import is_embedding
from viewer.ir import Node

_SMALLEST_BLOCK = 5
_LARGE_GROUP = 16
_UNINFORMATIVE = frozenset(
    """Add Cast Concat ConstantOfShape Div Expand Flatten Gather Identity Mul Reshape Slice Squeeze Sub
    Transpose Unsqueeze""".split()  # noqa: SIM905
)
_HEAVY = ("Conv", "Gemm", "MatMul", "LSTM", "GRU", "Pool", "FT", "Softmax")
_ACTIVATIONS = frozenset({"Erf", "Gelu", "Relu", "Sigmoid", "Tanh"})
_MASKING = frozenset({"And", "Equal", "Greater", "Less", "LessOrEqual", "Not", "Sub", "Trilu", "Where"})


def group_ungrouped_nodes(builder: GroupBuilder) -> None:
    for group in builder.groups():
        ungrouped = sum(isinstance(child, Node) for child in group.children)
        if ungrouped < _SMALLEST_BLOCK:
            continue
        sizes = [len(child.nodes()) for child in group.subgroups()]
        if sum(size for size in sizes if size >= _LARGE_GROUP) < 2 * ungrouped:
            continue
        group_leftovers(builder, group)


def group_leftovers(builder: GroupBuilder, group: Group) -> None:
    level = builder.level(group)
    if level.unsorted:
        return
    group.children = level.items
    blocks = [_block(builder, part) for part in _parts(level) if len(part) >= _SMALLEST_BLOCK]
    unused = [item for item in level.items if _is_unused(builder, item)]
    if len(unused) >= _SMALLEST_BLOCK:
        blocks.append(Group("block", builder.graph, "unused constants", children=unused))
    builder.wrap(group, blocks)
    if blocks and not (level := builder.level(group)).unsorted:
        group.children = level.items


def _is_unused(builder: GroupBuilder, item: Item) -> bool:
    if not isinstance(item, Node) or item.op_type != "Constant":
        return False
    return not any(value.uses or value in builder.results for value in item.outputs if value)


def _block(builder: GroupBuilder, part: list[Item]) -> Group:
    nodes = [node for node in part if isinstance(node, Node)]
    name = descriptive_name(builder, nodes)
    if name.startswith("mask"):
        # A mask takes its size from the embedding, but the embedding is not part of the mask.
        nodes = [node for node in nodes if builder.sources[node] or not is_embedding(node)]
    return Group("block", builder.graph, name, children=[*nodes], is_provisional=True)


def _parts(level: Level) -> list[list[Item]]:
    """Split the ungrouped nodes into connected components.

    Split again any that both feeds and reads a group.
    """
    groups_before: dict[Item, int] = {}
    for item in level.items:
        groups_before[item] = isinstance(item, Group) + max(
            map(groups_before.__getitem__, level.sources[item]), default=0
        )
    parts = []
    for part in components([item for item in level.items if isinstance(item, Node)], level):
        if len(part) < _SMALLEST_BLOCK or not _would_form_cycle(part, level, groups_before):
            parts.append(part)
            continue
        stages: dict[int, list[Item]] = {}
        for item in part:
            stages.setdefault(groups_before[item], []).append(item)
        parts += [piece for stage in stages.values() for piece in components(stage, level)]
    return parts


def _would_form_cycle(part: list[Item], level: Level, groups_before: dict[Item, int]) -> bool:
    inside, last = set(part), max(map(groups_before.__getitem__, part))
    reached = list({consumer for item in part for consumer in level.consumers[item]} - inside)
    seen = set(reached)
    for item in reached:
        for consumer in level.consumers[item] if groups_before[item] <= last else ():
            if consumer in inside:
                return True
            if consumer not in seen:
                seen.add(consumer)
                reached.append(consumer)
    return False


def descriptive_name(builder: GroupBuilder, nodes: list[Node]) -> str:
    operators = Counter(node.op_type for node in nodes)
    if _is_mask(builder, nodes) and not operators.keys() & {"Conv", "Einsum", "Gemm"}:
        if "Sin" in operators:
            return "mask and positions"
        if "MatMul" not in operators:
            return "mask"
    if _is_attention(builder, nodes):
        return "attention"
    if _is_feed_forward(builder, nodes):
        return "feed-forward"
    informative = sorted(
        operators, key=lambda operator: (not operator.endswith(_HEAVY), operator in _UNINFORMATIVE)
    )
    return ", ".join(informative[:2]) + (", …" if len(informative) > 2 else "")


def _is_attention(builder: GroupBuilder, nodes: list[Node]) -> bool:
    """Tell whether the nodes have one Softmax, and two MatMuls in which neither input is a weight."""
    products = sum(node.onnx_type == "MatMul" and len(builder.sources[node]) == 2 for node in nodes)
    return products == 2 and sum(node.onnx_type == "Softmax" for node in nodes) == 1


def _is_feed_forward(builder: GroupBuilder, nodes: list[Node]) -> bool:
    """Tell whether the only heavy nodes are two or three products with weights, with an activation."""
    heavy = [node for node in nodes if node.onnx_type.endswith(_HEAVY)]
    is_dense = all(node.onnx_type in ("Gemm", "MatMul") and len(builder.sources[node]) == 1 for node in heavy)
    return is_dense and len(heavy) in (2, 3) and any(node.onnx_type in _ACTIVATIONS for node in nodes)


def _is_mask(builder: GroupBuilder, nodes: list[Node]) -> bool:
    """Tell whether the nodes compute a mask that is applied to the input of a Softmax outside them."""
    inside = set(nodes)
    return any(node.onnx_type in _MASKING for node in nodes) and any(
        after.onnx_type == "Softmax"
        for node in nodes
        for consumer in builder.consumers[node]
        if consumer not in inside and consumer.onnx_type in ("Add", "Where")
        for after in builder.consumers[consumer]
    )
