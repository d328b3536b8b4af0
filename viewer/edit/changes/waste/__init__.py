"""Removes the waste that `viewer check` reports, using the same detectors."""

from __future__ import annotations

from collections.abc import Callable

from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.pruning import Pruning, require_unique_names
from viewer.edit.changes.waste.folding import fold
from viewer.edit.changes.waste.superseded import remove_superseded
from viewer.edit.changes.waste.transposes import cancel
from viewer.edit.draft import Draft
from viewer.ir import Node, Value
from viewer.ir.text import counted
from viewer.lint import waste

Problems = dict[str, None]
"""The distinct reasons why some waste was not removed."""


class RemoveWaste(Edit, tag="remove_waste"):
    rules: list[str] = []  # noqa: RUF012
    """The rules to apply. Empty means all rules."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        if unknown := [rule for rule in self.rules if rule not in _REMOVERS]:
            raise refusal(
                f"{unknown[0]!r} is not a rule for removable waste. Choose from {', '.join(_REMOVERS)}."
            )
        rules = [rule for rule in _REMOVERS if rule in self.rules or not self.rules]
        counts = remove_superseded(draft, rules)
        require_unique_names(draft)
        problems: Problems = {}
        # One removal can expose more waste, so the rules repeat until none finds anything.
        turn = idle = 0
        while idle < len(rules):
            rule = rules[turn % len(rules)]
            count = _REMOVERS[rule][0](draft, problems)
            counts[rule] += count
            turn, idle = turn + 1, 0 if count else idle + 1
            if count:
                draft.refresh()
        done = [
            f"{verb} {counted(counts[rule], noun)}."
            for rule, (_, verb, noun) in _REMOVERS.items()
            if counts[rule]
        ]
        report.done += done or ["Removed nothing." if problems else "Found no waste to remove."]
        report.warnings += problems


def _dead(draft: Draft, _: Problems) -> int:
    nodes, pruning = waste.dead_nodes(draft.source.model), Pruning(draft)
    for node in nodes:
        pruning.remove(node)
    pruning.finish()
    return len(nodes)


def _unused(draft: Draft, _: Problems) -> int:
    values, pruning = waste.unused_initializers(draft.source), Pruning(draft)
    for value in values:
        pruning.remove_initializer(value)
    pruning.finish()
    return len(values)


def _duplicate_initializers(draft: Draft, problems: Problems) -> int:
    return _merge(draft, waste.duplicate_initializers(draft.source), problems)


def _duplicate_constants(draft: Draft, problems: Problems) -> int:
    return _merge(draft, waste.duplicate_constants(draft.source), problems)


def _merge(draft: Draft, groups: list[list[Value]], problems: Problems) -> int:
    pruning = Pruning(draft)
    merged = [pruning.redirect(value, kept) for kept, *others in groups for value in others]
    pruning.finish()
    return _count(merged, problems)


def _no_ops(draft: Draft, problems: Problems) -> int:
    model, pruning = draft.source.model, Pruning(draft)
    dead = set(waste.dead_nodes(model))
    idle = {each.node: each.source for each in waste.no_op_nodes(model, draft.shapes())}
    bridged = []
    # Visit producers first, so that each consumer is redirected to the start of a chain.
    graphs = (graph for top in model.graphs if top.parent is None for graph in top.with_nested())
    for node in (node for graph in graphs for node in graph.sorted_nodes):
        if node in idle and node not in dead and (result := node.outputs[0]):
            if pruning.standing_for(idle[node]) is result:  # A cycle.
                continue
            bridged.append(pruning.redirect(result, idle[node]))
            if bridged[-1]:
                pruning.remove(node)
    pruning.finish()
    return _count(bridged, problems)


def _foldable(draft: Draft, problems: Problems) -> int:
    nodes = waste.foldable_nodes(draft.source, draft.shapes())
    return fold(draft, nodes, set(nodes) - _dead_or_idle(draft), problems) if nodes else 0


def _transposes(draft: Draft, _: Problems) -> int:
    model = draft.source.model
    if not (pairs := waste.transpose_pairs(model)):
        return 0
    told = _dead_or_idle(draft).union(waste.foldable_nodes(draft.source, draft.shapes()))
    return cancel(draft, [pair for pair in pairs if pair.second not in told])


def _dead_or_idle(draft: Draft) -> set[Node]:
    """Find the dead and no-op nodes. A finding lists a node only once, under the first rule that applies."""
    model = draft.source.model
    return {*waste.dead_nodes(model), *(each.node for each in waste.no_op_nodes(model, draft.shapes()))}


def _count(outcomes: list[bool], problems: Problems) -> int:
    if not all(outcomes):
        problems[
            "Some waste was left, since a subgraph reuses the name of the value that would replace it."
        ] = None
    return sum(outcomes)


_REMOVERS: dict[str, tuple[Callable[[Draft, Problems], int], str, str]] = {
    "dead-node": (_dead, "Removed", "dead node"),
    "unused-initializer": (_unused, "Removed", "unused initializer"),
    "no-op": (_no_ops, "Removed", "idle node"),
    "foldable-constant": (_foldable, "Folded", "constant node"),
    "transpose-pair": (_transposes, "Removed", "Transpose pair"),
    "duplicate-initializer": (_duplicate_initializers, "Merged", "duplicate initializer"),
    "duplicate-constant": (_duplicate_constants, "Merged", "duplicate Constant"),
}
