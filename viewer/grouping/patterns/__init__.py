"""Names well-known chains. Wiring and constants are checked, since a wrong name is worse than none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from viewer.grouping.builder import GroupBuilder, common_group, lineage
from viewer.grouping.group import Group
from viewer.grouping.patterns.activations import gelu_erf, gelu_tanh, silu
from viewer.grouping.patterns.norms import layer_norm, rms_norm
from viewer.grouping.patterns.quantised import quantised_matmul
from viewer.grouping.patterns.rotary import rotary
from viewer.grouping.patterns.wiring import Match, maker, operand
from viewer.ir import Node


def _uncentred_rms_norm(root: Node) -> Match:
    """The second half of a LayerNorm that could not be matched is not called an RMSNorm."""
    match = rms_norm(root)
    centred = maker(operand(match[0]), "Sub") if match else None
    return [] if maker(operand(centred, 1), "ReduceMean") else match


# By the operator that each is found from.
_MATCHERS: dict[str, tuple[tuple[str, Callable[[Node], Match]], ...]] = {
    "Sqrt": (("LayerNorm", layer_norm), ("RMSNorm", _uncentred_rms_norm)),
    "Erf": (("GELU", gelu_erf),),
    "Tanh": (("GELU", gelu_tanh),),
    "Sigmoid": (("SiLU", silu),),
    "Neg": (("Rotary embedding", rotary),),
    "MatMulInteger": (("Quantised MatMul", quantised_matmul),),
}


def find_patterns(draft: GroupBuilder) -> None:
    sizes: Counter[Group] = Counter()
    for group in reversed(draft.groups()):
        sizes[group] = sum(sizes[child] if isinstance(child, Group) else 1 for child in group.children)
    taken: set[Node] = set()
    for node in draft.nodes:
        if node.op_type not in _MATCHERS or node.domain:
            continue
        for name, matcher in _MATCHERS[node.op_type]:
            match = matcher(node)
            nodes = list(dict.fromkeys(n for n in match if n and n in draft.home))
            if (
                match
                and all(n in draft.home for n in match)
                and taken.isdisjoint(nodes)
                and _is_sealed(draft, nodes)
            ):
                _name_chain(draft, name, nodes, sizes)
                taken.update(nodes)
                break
    if taken:
        draft.fill()


def _is_sealed(draft: GroupBuilder, nodes: list[Node]) -> bool:
    """Whether only the last node's result is seen from outside."""
    inside = set(nodes)
    for node in nodes[:-1]:
        for value in node.outputs:
            if value in draft.results:
                return False
            for user, _ in value.uses if value else ():
                if user not in inside and draft.folding.host(user) not in inside:
                    return False
    return True


def _name_chain(draft: GroupBuilder, name: str, nodes: list[Node], sizes: Counter[Group]) -> None:
    homes = [draft.home[node] for node in nodes]
    group = common_group(homes)
    if group is draft.root or sizes[group] > len(nodes):
        depth = len(lineage(group))
        covered = Counter(lineage(home)[depth] for home in homes if home is not group)
        if any(sizes[module] > count for module, count in covered.items()):
            return  # It would take nodes out of a module.
        group = Group("pattern", draft.graph, name, parent=group)
    group.pattern, group.class_name = name, group.class_name or name
    draft.home.update(dict.fromkeys(nodes, group))
