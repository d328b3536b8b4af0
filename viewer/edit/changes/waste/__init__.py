"""Removes the waste that `viewer check` reports, using the same detectors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from numpy.typing import NDArray
from onnx import GraphProto

from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.pruning import Pruning, require_unique_names
from viewer.edit.changes.waste.folding import fold
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.redefined import superseded
from viewer.ir import Graph, Node, Value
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
    idle = {each.node: each.source for each in waste.no_op_nodes(model, draft.shapes_with_symbols())}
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
    nodes = waste.foldable_nodes(draft.source, draft.shapes_with_symbols())
    return fold(draft, nodes, set(nodes) - _dead_or_idle(draft), problems) if nodes else 0


def _transposes(draft: Draft, _: Problems) -> int:
    model = draft.source.model
    if not (pairs := waste.transpose_pairs(model)):
        return 0
    told = _dead_or_idle(draft).union(waste.foldable_nodes(draft.source, draft.shapes_with_symbols()))
    return _cancel(draft, [pair for pair in pairs if pair.second not in told], told)


def _dead_or_idle(draft: Draft) -> set[Node]:
    """Find the dead and no-op nodes. A finding lists a node only once, under the first rule that applies."""
    model = draft.source.model
    return {
        *waste.dead_nodes(model),
        *(each.node for each in waste.no_op_nodes(model, draft.shapes_with_symbols())),
    }


def _count(outcomes: list[bool], problems: Problems) -> int:
    if not all(outcomes):
        problems[
            "Some waste was left, since a subgraph reuses the name of the value that would replace it."
        ] = None
    return sum(outcomes)


def remove_superseded(draft: Draft, rules: Collection[str]) -> Counter[str]:
    """Remove Constants and initializers that a later one of the same name overrides. Count them by rule."""
    counts: Counter[str] = Counter()
    for graph in reversed(draft.source.model.graphs):
        if "dead-node" in rules:
            counts["dead-node"] += _superseded_nodes(draft, graph)
        if "unused-initializer" in rules:
            counts["unused-initializer"] += _superseded_initializers(draft, graph)
    if counts.total():
        draft.refresh()
    return counts


def _superseded_nodes(draft: Draft, graph: Graph) -> int:
    pairs = {old.producer: new.producer for old, new in superseded(graph).items() if old.producer}
    if pairs:
        # The surviving node may come after its consumers, so it is moved first. The others go last and are
        # cut.
        ranks = {id(draft.node_proto(node)): -1 for node in pairs.values() if node}
        ranks |= {id(draft.node_proto(node)): 1 for node in pairs}
        nodes = draft.graph_proto(graph).node
        nodes.sort(key=lambda proto: ranks.get(id(proto), 0))
        del nodes[-len(pairs) :]
    return len(pairs)


def _superseded_initializers(draft: Draft, graph: Graph) -> int:
    proto = draft.graph_proto(graph)
    if not isinstance(proto, GraphProto):
        return 0
    listed = {info.name for info in proto.input}  # In IR 3, an input would remain that a Constant produces.
    gone = {
        id(draft.initializer_proto(old))
        for old, new in superseded(graph).items()
        if old.initializer and (new.initializer or old.name not in listed)
    }
    for tensors in (proto.initializer, proto.sparse_initializer) if gone else ():
        remove_where(tensors, lambda each: id(each) in gone)
    return len(gone)


def _cancel(draft: Draft, pairs: list[waste.TransposePair], kept: set[Node]) -> int:
    """Remove pairs of Transposes that cancel each other.

    The pairs around them go too, which would otherwise take one pass over the model each.
    """
    enclosing = waste.enclosing_pairs(draft.source.model, pairs, kept)
    pruning, count = Pruning(draft), 0
    added: list[tuple[Graph, str, NDArray[Any]]] = []
    still_made = []
    for pair in pairs:
        nested = [(pair.first, pair.second), *enclosing[pair.second]]
        first, second = nested[-1]
        start, end = pruning.inputs(first)[0], second.outputs[0]
        if start is None or end is None:
            continue
        if pair.between:
            added += _bridge(draft, pruning, pair, nested)
            still_made.append(end)
        elif end in pruning.outputs or not pruning.redirect(end, start):
            proto = draft.node_proto(second)  # The node stays as an Identity, to keep the name.
            proto.op_type, proto.input[0] = "Identity", start.name
            proto.ClearField("attribute")
            pruning.rewire(second, 0, start)
        count += len(nested)
    pruning.finish(still_made=still_made)
    for graph, name, array in added:
        draft.add_tensor(graph, name, array)
    return count


def _bridge(
    draft: Draft, pruning: Pruning, pair: waste.TransposePair, nested: list[tuple[Node, Node]]
) -> list[tuple[Graph, str, NDArray[Any]]]:
    """Connect the nodes between the pair to the input and the output of the outermost of `nested`."""
    first, second, between, constants, _ = pair
    back = list(draft.node_proto(second).attribute[0].ints)
    start, added = pruning.inputs(nested[-1][0])[0], []
    for node in between:
        proto = draft.node_proto(node)
        for slot, value in enumerate(node.inputs):
            if start and value is first.outputs[0]:
                proto.input[slot] = start.name
                pruning.rewire(node, slot, start)
            elif value in constants and value and (stored := draft.constant_proto(value)) is not None:
                array = draft.array(stored)
                if array.size != 1:
                    turned = array.reshape((1,) * (len(back) - array.ndim) + array.shape).transpose(back)
                    proto.input[slot] = pruning.fresh_name(f"{value.name}_transposed")
                    added.append((node.graph, proto.input[slot], turned))
                    pruning.rewire(node, slot, None)
        for value in filter(None, node.outputs):
            pruning.forget_type(value)
    draft.node_proto(between[-1]).output[0] = draft.node_proto(nested[-1][1]).output[0]
    for _, each in nested:
        pruning.remove_keeping_inputs(each)
    return added


_REMOVERS: dict[str, tuple[Callable[[Draft, Problems], int], str, str]] = {
    "dead-node": (_dead, "Removed", "dead node"),
    "unused-initializer": (_unused, "Removed", "unused initializer"),
    "no-op": (_no_ops, "Removed", "idle node"),
    "foldable-constant": (_foldable, "Folded", "constant node"),
    "transpose-pair": (_transposes, "Removed", "Transpose pair"),
    "duplicate-initializer": (_duplicate_initializers, "Merged", "duplicate initializer"),
    "duplicate-constant": (_duplicate_constants, "Merged", "duplicate Constant"),
}
