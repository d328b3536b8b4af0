"""Formats a Correspondence as JSON, or as text for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from viewer.compare.conversion.result import Correspondence, Unmatched, ValuePair
from viewer.compare.conversion.summary import CAVEAT, Item, Sentence
from viewer.compare.diff.report import part_json
from viewer.ir import Keys, Node, Value
from viewer.ir.text import list_text
from viewer.terminal import terminal_text

_EXAMPLES = 3


def conversion_json(found: Correspondence, sentences: list[Sentence], old: Keys, new: Keys) -> dict[str, Any]:
    def both(source: Sequence[Node | Value], converted: Sequence[Node | Value]) -> dict[str, Any]:
        return {
            "source": [part_json(part, old) for part in source],
            "converted": [part_json(part, new) for part in converted],
        }

    def values(pairs: list[ValuePair]) -> list[dict[str, Any]]:
        return [
            {"source": part_json(a, old), "converted": part_json(b, new), "axes": axes}
            for a, b, axes in pairs
        ]

    def lone(nodes: list[Unmatched], keys: Keys) -> list[dict[str, Any]]:
        return [
            {**part_json(each.node, keys), "role": each.role, "operator": each.operator or None}
            for each in nodes
        ]

    return {
        "problems": [each.text for each in sentences if each.level == "problem"],
        "matches": [{**both(m.source, m.converted), "by_position": m.by_position} for m in found.matches],
        "only_source": lone(found.only_source, old),
        "only_converted": lone(found.only_converted, new),
        "inputs": values(found.inputs),
        "outputs": values(found.outputs),
        "values": values(found.values),
        "weights": [
            {
                **both(pair.source, pair.converted),
                "verdict": pair.verdict,
                "max_difference": pair.max_difference,
                "problem": pair.problem or None,
            }
            for pair in found.weights
        ],
    }


def conversion_text(sentences: list[Sentence], everything: bool, growth: Sequence[str] = ()) -> str:
    """Build the text. Unless `everything` is set, only problems have examples."""
    problems, others = ["Not explained by the conversion:"], []
    for sentence in sentences:
        is_problem = sentence.level == "problem"
        shown = sentence.items if everything else sentence.items[: _EXAMPLES * is_problem]
        lines = [f"{sentence.text}.", *(f"  {_line(item)}" for item in shown)]
        if 0 < len(shown) < len(sentence.items):
            lines.append(f"  … and {len(sentence.items) - len(shown):,} more")
        if is_problem:
            problems += [f"  {line}" for line in lines]
        else:
            others += lines
    blocks = [
        problems[:] if problems[1:] else [],
        others,
        list(growth),
        [CAVEAT] + ["--all lists every match."] * (not everything),
    ]
    return "\n\n".join("\n".join(map(terminal_text, block)) for block in blocks if block)


def part_name(part: Node | Value) -> str:
    if isinstance(part, Node) and not part.name:
        return next((value.name for value in part.outputs if value and value.name), part.id)
    return part.name or part.id


def _line(item: Item) -> str:
    sides = (
        list_text([*map(part_name, parts)], _EXAMPLES) for parts in (item.source, item.converted) if parts
    )
    return " → ".join(sides) + (f": {item.detail}" if item.detail else "")
