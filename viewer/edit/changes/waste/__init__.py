"""Removes the waste that the findings name, with the same detectors."""

from __future__ import annotations

from collections.abc import Callable

from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.pruning import Pruning, require_plain_wiring
from viewer.edit.changes.waste.folding import fold
from viewer.edit.changes.waste.superseded import remove_superseded
from viewer.edit.changes.waste.transposes import cancel
from viewer.edit.draft import Draft
from viewer.ir import Node, Value
from viewer.ir.text import counted
from viewer.lint import waste

Trouble = dict[str, None]
"""Why parts were left, each reason once."""


class RemoveWaste(Edit, tag="remove_waste"):
    rules: list[str] = []  # noqa: RUF012
    """Empty for all."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        if unknown := [rule for rule in self.rules if rule not in _REMOVERS]:
            raise refusal(
                f"{unknown[0]!r} is no waste that can be removed. Choose from {', '.join(_REMOVERS)}."
            )
        rules = [rule for rule in _REMOVERS if rule in self.rules or not self.rules]
        counts = remove_superseded(draft, rules)
        require_plain_wiring(draft)
        trouble: Trouble = {}
        # One removal can lay more waste bare, so they take turns until all have found nothing.
        turn = idle = 0
        while idle < len(rules):
            rule = rules[turn % len(rules)]
            count = _REMOVERS[rule][0](draft, trouble)
            counts[rule] += count
            turn, idle = turn + 1, 0 if count else idle + 1
            if count:
                draft.refresh()
        done = [
            f"{verb} {counted(counts[rule], noun)}."
            for rule, (_, verb, noun) in _REMOVERS.items()
            if counts[rule]
        ]
        report.done += done or ["Removed nothing." if trouble else "Found no waste to remove."]
        report.warnings += trouble


def _dead(draft: Draft, _: Trouble) -> int:
    nodes, pruning = waste.dead_nodes(draft.source.model), Pruning(draft)
    for node in nodes:
        pruning.remove(node)
    pruning.finish()
    return len(nodes)


def _unused(draft: Draft, _: Trouble) -> int:
    values, pruning = waste.unused_initializers(draft.source), Pruning(draft)
    for value in values:
        pruning.remove_initializer(value)
    pruning.finish()
    return len(values)


def _duplicate_initializers(draft: Draft, trouble: Trouble) -> int:
    return _merge(draft, waste.duplicate_initializers(draft.source), trouble)


def _duplicate_constants(draft: Draft, trouble: Trouble) -> int:
    return _merge(draft, waste.duplicate_constants(draft.source), trouble)


def _merge(draft: Draft, groups: list[list[Value]], trouble: Trouble) -> int:
    pruning = Pruning(draft)
    merged = [pruning.redirect(value, kept) for kept, *others in groups for value in others]
    pruning.finish()
    return _count(merged, trouble)


def _no_ops(draft: Draft, trouble: Trouble) -> int:
    model, pruning = draft.source.model, Pruning(draft)
    dead = set(waste.dead_nodes(model))
    idle = {each.node: each.source for each in waste.no_op_nodes(model, draft.shapes())}
    bridged = []
    # Producers first, so that a reader is led to the start of a chain.
    graphs = (graph for top in model.graphs if top.parent is None for graph in top.with_nested())
    for node in (node for graph in graphs for node in graph.sorted_nodes):
        if node in idle and node not in dead and (result := node.outputs[0]):
            if pruning.standing_for(idle[node]) is result:  # A cycle.
                continue
            bridged.append(pruning.redirect(result, idle[node]))
            if bridged[-1]:
                pruning.remove(node)
    pruning.finish()
    return _count(bridged, trouble)


def _foldable(draft: Draft, trouble: Trouble) -> int:
    nodes = waste.foldable_nodes(draft.source, draft.shapes())
    return fold(draft, nodes, set(nodes) - _dead_or_idle(draft), trouble) if nodes else 0


def _transposes(draft: Draft, _: Trouble) -> int:
    model = draft.source.model
    if not (pairs := waste.transpose_pairs(model)):
        return 0
    told = _dead_or_idle(draft).union(waste.foldable_nodes(draft.source, draft.shapes()))
    return cancel(draft, [pair for pair in pairs if pair.second not in told])


def _dead_or_idle(draft: Draft) -> set[Node]:
    """The findings name a node once, under the first rule that applies."""
    model = draft.source.model
    return {*waste.dead_nodes(model), *(each.node for each in waste.no_op_nodes(model, draft.shapes()))}


def _count(outcomes: list[bool], trouble: Trouble) -> int:
    if not all(outcomes):
        trouble[
            "Some waste was left, since a subgraph reuses the name of the value that would replace it."
        ] = None
    return sum(outcomes)


_REMOVERS: dict[str, tuple[Callable[[Draft, Trouble], int], str, str]] = {
    "dead-node": (_dead, "Removed", "dead node"),
    "unused-initializer": (_unused, "Removed", "unused initializer"),
    "no-op": (_no_ops, "Removed", "idle node"),
    "foldable-constant": (_foldable, "Folded", "constant node"),
    "transpose-pair": (_transposes, "Removed", "Transpose pair"),
    "duplicate-initializer": (_duplicate_initializers, "Merged", "duplicate initializer"),
    "duplicate-constant": (_duplicate_constants, "Merged", "duplicate Constant"),
}
