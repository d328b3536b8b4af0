"""Finds known operator patterns. Edges and constants are checked, because a wrong name is worse than none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from viewer.grouping.builder import GroupBuilder, common_group
from viewer.grouping.group import Group, lineage
from viewer.grouping.patterns.activations import gelu_erf, gelu_tanh, silu
from viewer.grouping.patterns.norms import layer_norm, rms_norm
from viewer.grouping.patterns.quantised import quantised_matmul
from viewer.grouping.patterns.rotary import rotary
from viewer.grouping.patterns.wiring import Match, operand, producer_of
from viewer.ir import Node


def _uncentred_rms_norm(root: Node) -> Match:
    """Match an RMSNorm, unless it is the second half of a LayerNorm that could not be matched."""
    match = rms_norm(root)
    centred = producer_of(operand(match[0]), "Sub") if match else None
    return [] if producer_of(operand(centred, 1), "ReduceMean") else match


# The matchers, keyed by the operator at which each one starts its search.
_MATCHERS: dict[str, tuple[tuple[str, Callable[[Node], Match]], ...]] = {
    "Sqrt": (("LayerNorm", layer_norm), ("RMSNorm", _uncentred_rms_norm)),
    "Erf": (("GELU", gelu_erf),),
    "Tanh": (("GELU", gelu_tanh),),
    "Sigmoid": (("SiLU", silu),),
    "Neg": (("Rotary embedding", rotary),),
    "MatMulInteger": (("Quantised MatMul", quantised_matmul),),
}


def find_patterns(builder: GroupBuilder) -> None:
    sizes: Counter[Group] = Counter()
    for group in reversed(builder.groups()):
        sizes[group] = sum(sizes[child] if isinstance(child, Group) else 1 for child in group.children)
    taken: set[Node] = set()
    for node in builder.nodes:
        if node.op_type not in _MATCHERS or node.domain:
            continue
        for name, matcher in _MATCHERS[node.op_type]:
            match = matcher(node)
            nodes = list(dict.fromkeys(n for n in match if n and n in builder.home))
            if (
                match
                and all(n in builder.home for n in match)
                and taken.isdisjoint(nodes)
                and _has_one_output(builder, nodes)
            ):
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
            for user, _ in value.uses if value else ():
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
