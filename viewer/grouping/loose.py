"""Gathers the loose nodes that lie among large groups, so that such a level reads as an architecture."""

from __future__ import annotations

from collections import Counter

from viewer.grouping.builder import GroupBuilder, Item, Level, components
from viewer.grouping.group import Group
from viewer.grouping.labels import is_embedding
from viewer.ir import Node

_SMALLEST_BLOCK = 5
_LARGE_GROUP = 16
_COMMONPLACE = frozenset(
    """Add Cast Concat ConstantOfShape Div Expand Flatten Gather Identity Mul Reshape Slice Squeeze Sub
    Transpose Unsqueeze""".split()  # noqa: SIM905
)
_WEIGHTY = ("Conv", "Gemm", "MatMul", "LSTM", "GRU", "Pool", "FT", "Softmax")
_ACTIVATIONS = frozenset({"Erf", "Gelu", "Relu", "Sigmoid", "Tanh"})
_MASKING = frozenset({"And", "Equal", "Greater", "Less", "LessOrEqual", "Not", "Sub", "Trilu", "Where"})


def gather_loose_nodes(draft: GroupBuilder) -> None:
    for group in draft.groups():
        loose = sum(isinstance(child, Node) for child in group.children)
        if loose < _SMALLEST_BLOCK:
            continue
        sizes = [len(child.nodes()) for child in group.children if isinstance(child, Group)]
        if sum(size for size in sizes if size >= _LARGE_GROUP) < 2 * loose:
            continue
        level = draft.level(group)
        if level.tangled:
            continue
        group.children = level.items
        blocks = [_block(draft, part) for part in _parts(level) if len(part) >= _SMALLEST_BLOCK]
        unused = [item for item in level.items if _is_unused(draft, item)]
        if len(unused) >= _SMALLEST_BLOCK:
            blocks.append(Group("block", draft.graph, "unused constants", children=unused))
        draft.wrap(group, blocks)
        if blocks and not (level := draft.level(group)).tangled:
            group.children = level.items


def _is_unused(draft: GroupBuilder, item: Item) -> bool:
    if not isinstance(item, Node) or item.op_type != "Constant":
        return False
    return not any(value.uses or value in draft.results for value in item.outputs if value)


def _block(draft: GroupBuilder, part: list[Item]) -> Group:
    nodes = [node for node in part if isinstance(node, Node)]
    name = descriptive_name(draft, nodes)
    if name.startswith("mask"):
        # A mask takes its size from the embedding, which is no part of it.
        nodes = [node for node in nodes if draft.sources[node] or not is_embedding(node)]
    return Group("block", draft.graph, name, children=[*nodes])


def _parts(level: Level) -> list[list[Item]]:
    """Connected nodes. Those that both feed a group and read from it are parted there."""
    passed: dict[Item, int] = {}
    for item in level.items:
        passed[item] = isinstance(item, Group) + max(map(passed.__getitem__, level.sources[item]), default=0)
    parts = []
    for part in components([item for item in level.items if isinstance(item, Node)], level):
        if len(part) < _SMALLEST_BLOCK or not _comes_back(part, level, passed):
            parts.append(part)
            continue
        stages: dict[int, list[Item]] = {}
        for item in part:
            stages.setdefault(passed[item], []).append(item)
        parts += [piece for stage in stages.values() for piece in components(stage, level)]
    return parts


def _comes_back(part: list[Item], level: Level, passed: dict[Item, int]) -> bool:
    inside, last = set(part), max(map(passed.__getitem__, part))
    reached = list({reader for item in part for reader in level.readers[item]} - inside)
    seen = set(reached)
    for item in reached:
        for reader in level.readers[item] if passed[item] <= last else ():
            if reader in inside:
                return True
            if reader not in seen:
                seen.add(reader)
                reached.append(reader)
    return False


def descriptive_name(draft: GroupBuilder, nodes: list[Node]) -> str:
    operators = Counter(node.op_type for node in nodes)
    if _is_mask(draft, nodes) and not operators.keys() & {"Conv", "Einsum", "Gemm"}:
        if "Sin" in operators:
            return "mask and positions"
        if "MatMul" not in operators:
            return "mask"
    if _is_attention(draft, nodes):
        return "attention"
    if _is_feed_forward(draft, nodes):
        return "feed-forward"
    telling = sorted(
        operators, key=lambda operator: (not operator.endswith(_WEIGHTY), operator in _COMMONPLACE)
    )
    return ", ".join(telling[:2]) + (", …" if len(telling) > 2 else "")


def _is_attention(draft: GroupBuilder, nodes: list[Node]) -> bool:
    """One Softmax, and two products in which neither side is a weight."""
    products = sum(node.op_type == "MatMul" and len(draft.sources[node]) == 2 for node in nodes)
    return products == 2 and sum(node.op_type == "Softmax" for node in nodes) == 1


def _is_feed_forward(draft: GroupBuilder, nodes: list[Node]) -> bool:
    """Two or three products with weights, an activation, and no other heavy work."""
    heavy = [node for node in nodes if node.op_type.endswith(_WEIGHTY)]
    is_dense = all(node.op_type in ("Gemm", "MatMul") and len(draft.sources[node]) == 1 for node in heavy)
    return is_dense and len(heavy) in (2, 3) and any(node.op_type in _ACTIVATIONS for node in nodes)


def _is_mask(draft: GroupBuilder, nodes: list[Node]) -> bool:
    """Whether they decide something, and the outcome is laid over the scores of a Softmax elsewhere."""
    inside = set(nodes)
    return any(node.op_type in _MASKING for node in nodes) and any(
        after.op_type == "Softmax"
        for node in nodes
        for reader in draft.readers[node]
        if reader not in inside and reader.op_type in ("Add", "Where")
        for after in draft.readers[reader]
    )
