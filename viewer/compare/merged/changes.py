"""Lists the differences in the order in which the page steps through them, each with its merged part."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from viewer.compare.diff.comparison import ChangeGroup, Difference
from viewer.compare.diff.contents import WeightChange
from viewer.compare.diff.network import function_name
from viewer.compare.merged.model import Merged
from viewer.ir import CallStack, Graph, Node, Value
from viewer.ir.crossings import Crossings
from viewer.ir.keys import Part
from viewer.ir.tensor import LEFT_OUT

Tone = Literal["added", "removed", "changed"]

_MOST_NAMED = 3
_LONGEST_SUMMARY = 120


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


def changes_report(merged: Merged, changes: Sequence[Change]) -> dict[str, object]:
    """Build the data for the Changes tab, including the keys of the boxes that it marks."""
    found, calls = merged.comparison, _calls_by_function(merged)
    places: dict[object, int] = {
        part: at for at, change in enumerate(changes) for part in (change.old, change.new) if part is not None
    }
    places |= {row: at for at, change in enumerate(changes) for row in change.differences}
    unknown = [weight for weight in found.weights_unknown if weight.problem != LEFT_OUT]
    return {
        "themes": [_theme(group, places) for group in found.change_groups],
        "node_counts": found.node_counts,
        "equal": found.is_equal,
        "is_reading": bool(found.sampled_weights),
        "notes": found.notes,
        "weights_unknown": len(unknown),
        "weights_problem": unknown[0].problem if unknown else "",
        "weights_left_out": len(unknown) < len(found.weights_unknown),
        "changes": [
            {
                "tone": change.tone,
                "is_node": isinstance(change.old or change.new, Node),
                "title": change.title,
                "name": change.name,
                "summary": change.summary if len(change.summary) <= _LONGEST_SUMMARY else "",
                "keys": _keys(merged, change.part, calls),
            }
            for change in changes
        ],
    }


def _theme(group: ChangeGroup, places: dict[object, int]) -> dict[str, object]:
    members = {places[each] for each in (*group.nodes, *group.differences) if each in places}
    return {"text": group.text, "changes": sorted(members), "breaks_callers": group.breaks_callers}


def _keys(merged: Merged, part: Part | None, calls: dict[Graph, list[CallStack]]) -> list[str]:
    """List a part's keys. A part of a function has one for each call, and then one for the definition."""
    if part is None:
        return []
    if isinstance(part, Graph) and part.parent is None:
        return [merged.keys.of(part)]
    top = (part.graph if isinstance(part, Node | Value) else part).top
    return [merged.keys.of(part, path) for path in (*calls.get(top, ()), ())]


def _calls_by_function(merged: Merged) -> dict[Graph, list[CallStack]]:
    found: dict[Graph, list[CallStack]] = {}
    if any(graph.kind == "function" for graph in merged.model.graphs):
        for node, calls in Crossings(merged.model).entered:
            path = (*calls, node)
            if node.function is not None and path[0].graph.top is merged.model.main:
                found.setdefault(node.function, []).append(path)
    return {top: sorted(paths, key=lambda path: [n.index for n in path]) for top, paths in found.items()}
