"""Summarises many changes in a few sentences. Regions that were rewritten in the same way share one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from viewer.compare.diff.comparison import ChangedNode, ChangeGroup, Comparison, Difference
from viewer.compare.diff.contents import WeightChange
from viewer.ir import Node
from viewer.ir.text import counted, list_text

_NAMED = 3
_QUANTISED = re.compile(r"[qQ]uantize|QLinear|Integer|NBits|^Q(Gemm|Attention)")
_OPERATORS_NAMED = 6


def interface_groups(differences: list[Difference]) -> list[ChangeGroup]:
    """Summarise the changes to inputs, outputs and opsets, starting with those that break callers."""
    alike: dict[tuple[bool, str, str], list[Difference]] = {}
    for each in differences:
        if each.kind in ("input", "output") and (verb := _verb(each)):
            alike.setdefault((each.breaks_callers, each.kind, verb), []).append(each)
    groups = [
        ChangeGroup("Callers break: " * breaks + _ports_text(kind, verb, rows), differences=rows)
        for (breaks, kind, verb), rows in alike.items()
    ]
    groups.sort(key=lambda group: (not group.breaks_callers, group.differences[0].aspect != "name"))
    return groups + [
        ChangeGroup(_opset_text(each), differences=[each]) for each in differences if each.kind == "opset"
    ]


def other_groups(differences: list[Difference]) -> Iterator[ChangeGroup]:
    """Summarise the model-level differences that `interface_groups` does not cover."""
    alike: dict[str, list[Difference]] = {}
    for each in differences:
        if each.kind in ("input", "output") and not _verb(each):
            alike.setdefault(f"{each.kind} {each.aspect or 'wiring'}", []).append(each)
        elif each.kind not in ("input", "output", "opset"):
            alike.setdefault(each.kind, []).append(each)
    for what, rows in alike.items():
        names = list_text(list(dict.fromkeys(each.name for each in rows)), _NAMED)
        yield ChangeGroup(f"{counted(len(rows), f'{what} change')}: {names}", differences=rows)


def _verb(port: Difference) -> str:
    if port.aspect == "type":
        return "removed" if port.new is None else "added" if port.old is None else "changed"
    return {"name": "renamed", "order": "reordered"}.get(port.aspect, "")


def _ports_text(kind: str, verb: str, rows: list[Difference]) -> str:
    if verb == "reordered":
        return f"the {kind}s are in another order"
    lead = f"{counted(len(rows), kind)} {_was(len(rows))} {verb}"
    if verb == "changed":
        lead = f"{counted(len(rows), kind)} changed in type"
        items = [f"{each.name}: {each.old} → {each.new}" for each in rows]
    elif verb == "renamed":
        items = [f"{each.old_value.name} → {each.name}" for each in rows if each.old_value]
    else:
        items = [each.name for each in rows]
    more = [f"and {len(items) - _NAMED:,} more"] if len(items) > _NAMED else []
    return f"{lead} ({'; '.join(items[:_NAMED] + more)})"


def _opset_text(opset: Difference) -> str:
    if opset.old is None or opset.new is None:
        verb = "added" if opset.old is None else "removed"
        return f"Opset {opset.name} {opset.old or opset.new} was {verb}"
    return f"Opset {opset.name} went from {opset.old} to {opset.new}"


def change_groups(found: Comparison) -> list[ChangeGroup]:
    """Summarise all changes, in this order: the interface, nodes (largest group first), weights, the rest."""
    alike: dict[Hashable, tuple[list[Node], list[Node]]] = {}
    for region in _regions(found):
        key = tuple(frozenset(node.op_type for node in nodes) for nodes in region)
        for nodes, more in zip(alike.setdefault(key, ([], [])), region, strict=True):
            nodes += more
    groups = [ChangeGroup(_rewrite_text(removed, added), removed, added) for removed, added in alike.values()]
    edits: dict[tuple[str, str], list[Node]] = {}
    for change in found.changed:
        edits.setdefault((change.new.op_type, _edit_text(change)), []).append(change.new)
    groups += [
        ChangeGroup(f"{_operators(nodes)} changed {text}", changed=nodes)
        for (_, text), nodes in edits.items()
    ]
    groups.sort(key=lambda group: -len(group.nodes))
    groups += [ChangeGroup(text) for text in _weight_texts(found)]
    return [*interface_groups(found.differences), *groups, *other_groups(found.differences)]


def _regions(found: Comparison) -> Iterator[tuple[list[Node], list[Node]]]:
    """Yield each connected set of removed nodes, with the connected added nodes that replace them."""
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
    for first in list(links):
        if first in links:
            reached = [first]
            for node in reached:
                reached += links.pop(node, [])
            region = sorted(set(reached), key=lambda node: node.index)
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
    names = (each.kind if each.kind in ("wiring", "type") else each.name for each in change.differences)
    return "in " + ", ".join(dict.fromkeys(names))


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
