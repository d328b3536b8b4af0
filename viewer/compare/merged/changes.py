"""Lists the differences in the order in which the page steps through them, each with its merged part."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Literal

from viewer.compare.diff import Difference, WeightChange
from viewer.compare.diff.network import function_name
from viewer.compare.merged.model import Merged
from viewer.ir import Node, Value
from viewer.ir.keys import Part

Tone = Literal["added", "removed", "changed"]

_MOST_NAMED = 3


@dataclass(frozen=True, slots=True)
class Change:
    tone: Tone
    title: str
    """An operator, or a kind of part such as `weight` or `input`."""
    name: str
    part: Part | None
    """The part in the merged model. None if the drawing does not show it."""
    old: Part | None = None
    new: Part | None = None
    summary: str = ""
    differences: tuple[Difference, ...] = ()
    weight: WeightChange | None = None

    @property
    def signature(self) -> Hashable:
        """Return a key that is equal for similar changes, so that layers changed alike still form a repeat
        group.
        """
        return self.tone, self.title, self.summary if self.weight is None else ""


def list_changes(merged: Merged) -> list[Change]:
    """List the model-level changes, then all other changes in execution order."""
    order = {node: at for graph in merged.model.graphs for at, node in enumerate(graph.sorted_nodes)}

    def position(change: Change) -> tuple[int, ...]:
        part = change.part
        node = next((use.node for use in part.uses), None) if isinstance(part, Value) else part
        if not isinstance(node, Node):
            return (len(merged.model.graphs),)
        path = [order[node]]
        while node.graph.parent is not None:
            node = node.graph.parent
            path.append(order[node])
        return node.graph.index, *reversed(path)

    whole = [_of_model(merged, difference) for difference in merged.comparison.differences]
    return whole + sorted([*_of_nodes(merged), *_of_weights(merged)], key=position)


def _of_model(merged: Merged, found: Difference) -> Change:
    tone: Tone = "added" if found.old is None else "removed" if found.new is None else "changed"
    before, after = found.old_value, found.new_value
    part: Part | None = merged.of_new(after) if after else before and _grafted(merged, before)
    if found.kind == "function":
        functions = (graph for graph in merged.model.graphs if graph.kind == "function")
        part = next((f for f in functions if f"{found.name} ".startswith(f"{function_name(f)} ")), part)
    return Change(tone, found.kind, found.name, part, summary=_summary(found), differences=(found,))


def _of_nodes(merged: Merged) -> Iterator[Change]:
    found = merged.comparison
    for node in found.removed:
        yield Change("removed", node.op_type, node.name, _grafted(merged, node), old=node)
    for node in found.added:
        yield Change("added", node.op_type, node.name, merged.of_new(node), new=node)
    for changed in found.changed:
        node, rows = changed.new, tuple(changed.differences)
        names = ", ".join(row.name for row in rows[:_MOST_NAMED]) + ", …" * (len(rows) > _MOST_NAMED)
        summary = f"{rows[0].name}: {_summary(rows[0])}" if len(rows) == 1 else names
        yield Change(
            "changed", node.op_type, node.name, merged.of_new(node), changed.old, node, summary, rows
        )


def _of_weights(merged: Merged) -> Iterator[Change]:
    found = merged.comparison
    for weight in found.weights_changed:
        name = ".".join(filter(None, (weight.new.name, weight.attribute)))
        part = merged.of_new(weight.new)
        yield Change("changed", "weight", name, part, summary=_weight_summary(weight), weight=weight)
    lone = {*found.removed, *found.added}

    def stands_alone(value: Value) -> bool:
        """Tell whether to list a weight. One added or removed with its consumers is part of their change."""
        return not value.uses or any(use.node not in lone for use in value.uses)

    for value in filter(stands_alone, found.weights_removed):
        yield Change("removed", "weight", value.name, _grafted(merged, value), old=value)
    for value in filter(stands_alone, found.weights_added):
        yield Change("added", "weight", value.name, merged.of_new(value), new=value)


def _grafted(merged: Merged, part: Node | Value) -> Part | None:
    here = merged.of_old(part)
    return here if here in merged.grafted else None


def _summary(found: Difference) -> str:
    return " → ".join("none" if text is None else text for text in (found.old, found.new))


def _weight_summary(weight: WeightChange) -> str:
    if weight.old_type != weight.new_type:
        return f"{weight.old_type} → {weight.new_type}"
    if weight.old_text and weight.new_text:
        return f"{weight.old_text} → {weight.new_text}"
    if weight.is_sign_of_zero:
        return "differs only in the sign of zero"
    return "" if weight.max_difference is None else f"differs by up to {weight.max_difference:.3g}"
