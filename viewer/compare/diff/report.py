"""Formats a Comparison as JSON, or as text for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from viewer.compare.diff.change_groups import interface_groups
from viewer.compare.diff.comparison import ChangeGroup, Comparison, Difference
from viewer.compare.diff.contents import NOT_READ, WeightChange
from viewer.ir import Graph, Keys, Node, Value
from viewer.ir.text import counted
from viewer.terminal import terminal_text

_EXAMPLES = 3
_ROWS = 12


def comparison_json(found: Comparison, old: Keys, new: Keys, breaks: Sequence[str] = ()) -> dict[str, Any]:
    """Build the JSON. A removed part has its old name. Any other has its new name, and `old` if paired."""

    def weight(change: WeightChange) -> dict[str, Any]:
        return {
            **part_json(change.new, new),
            "old": part_json(change.old, old),
            "attribute": change.attribute or None,
            "old_type": change.old_type,
            "new_type": change.new_type,
            "elements": change.count,
            "differing": change.differing,
            "max_difference": change.max_difference,
            "mean_difference": change.mean_difference,
            "problem": change.problem or None,
        }

    return {
        "different": not found.is_empty,
        "equal": found.is_equal,
        "breaks_callers": bool(breaks) or any(each.breaks_callers for each in found.differences),
        "summary": [
            *(each.removesuffix(".") for each in breaks),
            *(group.text for group in found.change_groups),
        ],
        "added": [part_json(node, new) for node in found.added],
        "removed": [part_json(node, old) for node in found.removed],
        "changed": [
            {
                **part_json(each.new, new),
                "old": part_json(each.old, old),
                "differences": _rows(each.differences),
            }
            for each in found.changed
        ],
        "weights_changed": [weight(change) for change in found.weights_changed],
        "weights_unknown": [weight(change) for change in found.weights_unknown],
        "weights_added": [part_json(value, new) for value in found.weights_added],
        "weights_removed": [part_json(value, old) for value in found.weights_removed],
        "model": _rows(found.differences),
        "notes": found.notes,
    }


def part_json(part: Node | Value | Graph, keys: Keys) -> dict[str, Any]:
    operator = {"op_type": part.op_type} if isinstance(part, Node) else {}
    return {"id": part.id, "name": part.name, **operator, "key": keys.of(part)}


def _rows(differences: list[Difference]) -> list[dict[str, Any]]:
    return [{"kind": each.kind, "name": each.name, "old": each.old, "new": each.new} for each in differences]


def comparison_text(
    found: Comparison,
    everything: bool = False,
    quantised: str = "",
    growth: Sequence[str] = (),
    breaks: Sequence[str] = (),
) -> str:
    """Build the text. Unless `everything` is set, each long list shows only its first few items."""
    text = _Text(found, everything)
    interface = [f"{group.text}." for group in interface_groups(found.differences)]
    sections = (
        [*interface, *text.breaks(breaks)],
        text.verdict(),
        () if found.is_empty else growth,
        text.nodes(),
        text.weights(),
        quantised.splitlines(),
        text.model(),
        found.notes,
    )
    blocks = [list(section) for section in sections]
    if text.is_cut:
        blocks.append(["--all lists every change."])
    return "\n\n".join("\n".join(map(terminal_text, block)) for block in blocks if block)


class _Text:
    def __init__(self, found: Comparison, everything: bool) -> None:
        self._found, self._everything = found, everything
        self._changes = {change.new: change for change in found.changed}
        self.is_cut = False

    def breaks(self, lines: Sequence[str]) -> Iterator[str]:
        if lines:
            yield "Callers break:"
            yield from self._some(lines)

    def verdict(self) -> Iterator[str]:
        found = self._found
        if found.is_equal:
            yield "No differences."
        elif found.is_empty and any(each.problem == NOT_READ for each in found.weights_unknown):
            yield "No differences in what could be compared."
        elif found.is_empty:
            yield "It is not known whether the models are equal."
        else:
            same = len(found.nodes) - len(found.changed)
            counts = ", ".join(f"{count:,} {tone}" for tone, count in found.node_counts.items())
            yield f"Nodes: {counts}, {same:,} the same."
        if unknown := found.weights_unknown:
            yield f"{counted(len(unknown), 'weight')} could not be compared. {unknown[0].problem}"

    def nodes(self) -> Iterator[str]:
        groups = [each for each in self._found.change_groups if each.nodes]
        shown = groups if self._everything else groups[:_ROWS]
        for group in shown:
            yield group.text
            yield from self._some(self._group_lines(group))
        if len(shown) < len(groups):
            self.is_cut = True
            yield f"… and {counted(len(groups) - len(shown), 'more kind')} of change"

    def weights(self) -> Iterator[str]:
        found = self._found
        if texts := [group.text for group in found.change_groups if not (group.nodes or group.differences)]:
            yield "; ".join(texts)
        changes = sorted(found.weights_changed, key=lambda change: -(change.max_difference or 0))
        lines = [_weight_line(change) for change in changes]
        lines += [f"- {value.name}" for value in found.weights_removed]
        yield from self._some(lines + [f"+ {value.name}" for value in found.weights_added])

    def model(self) -> Iterator[str]:
        if differences := self._found.differences:
            yield "The model"
            yield from self._some([f"{each.kind} {_row_text(each)}" for each in differences], _ROWS)

    def _group_lines(self, group: ChangeGroup) -> list[str]:
        lines = [f"- {_label(node)}" for node in group.removed]
        lines += [f"+ {_label(node)}" for node in group.added]
        for node in group.changed:
            rows = self._changes[node].differences
            shown = rows if self._everything else rows[:_EXAMPLES]
            self.is_cut |= len(shown) < len(rows)
            more = "; …" if len(shown) < len(rows) else ""
            lines.append(f"~ {_label(node)}: {'; '.join(map(_row_text, shown))}{more}")
        return lines

    def _some(self, lines: Sequence[str], most: int = _EXAMPLES) -> Iterator[str]:
        if not self._everything and len(lines) > most + 1:
            self.is_cut = True
            lines = [*lines[:most], f"… and {len(lines) - most:,} more"]
        return (f"  {line}" for line in lines)


def _label(node: Node) -> str:
    made = next((value.name for value in node.outputs if value), node.id)
    label = f"{node.op_type} {node.name}" if node.name else f"{node.op_type} that gives {made}"
    if parent := node.graph.parent:
        return f"{label} (in {node.graph.parent_attribute} of {parent.name or parent.op_type})"
    return label if node.graph.kind == "main" else f"{label} (in {node.graph.kind} {node.graph.name})"


def _row_text(row: Difference) -> str:
    before, after = ("(none)" if side is None else side for side in (row.old, row.new))
    return f"{row.name}: {before} → {after}"


def _weight_line(change: WeightChange) -> str:
    facts = [
        change.new_type if change.old_type == change.new_type else f"{change.old_type} → {change.new_type}"
    ]
    if change.old_text and change.new_text:
        facts.append(f"{change.old_text} → {change.new_text}")
    elif change.differing is not None:
        facts.append(f"{change.differing:,} of {change.count:,} differ")
        if change.is_sign_of_zero:
            facts.append("only in the sign of zero")
        elif change.differing and change.max_difference is not None:
            facts.append(f"by at most {change.max_difference:.3g}, mean {change.mean_difference:.3g}")
    return f"~ {' '.join(filter(None, (change.new.name, change.attribute)))}: {', '.join(facts)}"
