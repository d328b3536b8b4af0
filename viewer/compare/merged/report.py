"""Builds the data for the Changes tab, including the keys of the boxes that it marks."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.compare.diff.rereading import sampled_weights
from viewer.compare.merged.changes import Change
from viewer.compare.merged.model import Merged
from viewer.ir import CallStack, Graph, Node, Value
from viewer.ir.crossings import Crossings
from viewer.ir.keys import Part
from viewer.ir.tensor import LEFT_OUT

_LONGEST_SUMMARY = 120


def changes_report(merged: Merged, changes: Sequence[Change]) -> dict[str, object]:
    found, calls = merged.comparison, _calls_by_function(merged)
    places: dict[object, int] = {
        part: at for at, change in enumerate(changes) for part in (change.old, change.new) if part is not None
    }
    places |= {row: at for at, change in enumerate(changes) for row in change.differences}
    unknown = [weight for weight in found.weights_unknown if weight.problem != LEFT_OUT]
    return {
        "themes": [
            {
                "text": group.text,
                "changes": sorted(
                    {
                        places[n]
                        for n in (*group.removed, *group.added, *group.changed, *group.differences)
                        if n in places
                    }
                ),
                "breaks_callers": group.breaks_callers,
            }
            for group in found.change_groups
        ],
        "equal": found.is_equal,
        "is_reading": bool(sampled_weights(found)),
        "notes": found.notes,
        "weights_unknown": len(unknown),
        "weights_problem": unknown[0].problem if unknown else "",
        "weights_left_out": len(unknown) < len(found.weights_unknown),
        "changes": [
            {
                "tone": change.tone,
                "title": change.title,
                "name": change.name,
                "summary": change.summary if len(change.summary) <= _LONGEST_SUMMARY else "",
                "keys": _keys(merged, change.part, calls),
            }
            for change in changes
        ],
    }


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
