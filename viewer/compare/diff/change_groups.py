"""Many changes in few sentences: regions that were rewritten alike are told once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from viewer.compare.diff.callers import interface_themes, other_themes
from viewer.compare.diff.comparison import ChangedNode, ChangeGroup, Comparison, WeightChange
from viewer.ir import Node
from viewer.ir.text import counted

_QUANTISED = re.compile(r"[qQ]uantize|QLinear|Integer|NBits|^Q(Gemm|Attention)")
_OPERATORS_NAMED = 6


def themes(found: Comparison) -> list[ChangeGroup]:
    """Those of the interface, of nodes with the largest first, of weights, and the rest."""
    alike: dict[Hashable, tuple[list[Node], list[Node]]] = {}
    for region in _regions(found):
        key = tuple(frozenset(node.op_type for node in nodes) for nodes in region)
        for nodes, more in zip(alike.setdefault(key, ([], [])), region, strict=True):
            nodes += more
    told = [ChangeGroup(_rewrite_text(removed, added), removed, added) for removed, added in alike.values()]
    edits: dict[tuple[str, str], list[Node]] = {}
    for change in found.changed:
        edits.setdefault((change.new.op_type, _edit_text(change)), []).append(change.new)
    told += [
        ChangeGroup(f"{_operators(nodes)} changed {text}", changed=nodes)
        for (_, text), nodes in edits.items()
    ]
    told.sort(key=lambda theme: -len(theme.removed) - len(theme.added) - len(theme.changed))
    told += [ChangeGroup(text) for text in _weight_texts(found)]
    return [*interface_themes(found.differences), *told, *other_themes(found.differences)]


def _regions(found: Comparison) -> Iterator[tuple[list[Node], list[Node]]]:
    """Connected removed nodes, with the connected added nodes that give the same results."""
    removed = set(found.removed)
    links: dict[Node, list[Node]] = {node: [] for node in (*found.removed, *found.added)}

    def link(one: Node | None, other: Node | None) -> None:
        if one in links and other in links:
            links[one].append(other)
            links[other].append(one)

    for node in links:
        link(node, node.graph.parent)
        for value in filter(None, node.inputs):
            link(node, value.producer)
    for old, new in found.values.items():
        link(old.producer, new.producer)
    seen: set[Node] = set()
    for first in links:
        if first not in seen:
            seen.add(first)
            region = [first]
            for node in region:
                for other in links[node]:
                    if other not in seen:
                        seen.add(other)
                        region.append(other)
            region.sort(key=lambda node: node.index)
            yield [node for node in region if node in removed], [n for n in region if n not in removed]


def _rewrite_text(removed: list[Node], added: list[Node]) -> str:
    if not (removed and added):
        nodes = removed or added
        return f"{_operators(nodes)} {_was(len(nodes))} {'removed' if removed else 'added'}"
    before, after = (any(_QUANTISED.search(node.op_type) for node in nodes) for nodes in (removed, added))
    verb = f"{_was(len(removed))} quantised, and became" if after and not before else "became"
    return f"{_operators(removed)} {verb} {_operators(added)}"


def _operators(nodes: list[Node]) -> str:
    counts = Counter(node.op_type for node in nodes)
    named = {op_type for op_type, _ in counts.most_common(_OPERATORS_NAMED)}
    parts = [f"{count:,} {op_type}" for op_type, count in counts.items() if op_type in named]
    others = sum(count for op_type, count in counts.items() if op_type not in named)
    return " + ".join([*parts, counted(others, "other node")] if others else parts)


def _edit_text(change: ChangedNode) -> str:
    words = {"wiring": "wiring", "type": "type"}
    return "in " + ", ".join(dict.fromkeys(words.get(each.kind, each.name) for each in change.differences))


def _weight_texts(found: Comparison) -> Iterator[str]:
    for text, count in Counter(map(_weight_text, found.weights_changed)).most_common():
        yield f"{counted(count, 'weight')} {text}"
    for values, verb in (found.weights_removed, "removed"), (found.weights_added, "added"):
        if values:
            yield f"{counted(len(values), 'weight')} {_was(len(values))} {verb}"


def _weight_text(change: WeightChange) -> str:
    before, after = (text.partition("[")[0] for text in (change.old_type, change.new_type))
    if before != after:
        return f"went from {before} to {after}"
    return "changed in value" if change.old_type == change.new_type else "changed in shape"


def _was(count: int) -> str:
    return "was" if count == 1 else "were"
