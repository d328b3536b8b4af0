"""A conversion in the comparison's page: the changes, and the counterparts of the drawn nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from viewer.compare.conversion.operators import operator_label
from viewer.compare.conversion.report import part_name
from viewer.compare.conversion.result import Correspondence
from viewer.compare.conversion.summary import CAVEAT, Item, Sentence, operators_text
from viewer.compare.merged.sides import SideBySideRow, Sides
from viewer.inspector.details.items import FactItem
from viewer.ir import Keys, Model, Node, Value
from viewer.ir.text import type_text

_MOST_ROWS = 40


class ConversionPage:
    def __init__(
        self, found: Correspondence, sentences: list[Sentence], drawn: Model, keys: Keys, draws_source: bool
    ) -> None:
        self._sentences, self._keys, self._draws_source = sentences, keys, draws_source
        self._drawn = set(drawn.nodes)
        self.changes = [(sentence, item) for sentence in sentences for item in sentence.items]
        self._counterparts: dict[object, Sequence[Node]] = {}
        for match in found.matches:
            old, new = self._ordered(Item(match.source, match.converted))
            self._counterparts.update(dict.fromkeys(new, tuple(n for n in old if isinstance(n, Node))))

    def report(self) -> dict[str, object]:
        """Build the data for the Changes tab, in the form of `changes_report`."""
        themes, start = [], 0
        for sentence in self._sentences:
            members = list(range(start, start := start + len(sentence.items)))
            theme = {"text": sentence.text, "changes": members, "breaks_callers": sentence.breaks_callers}
            themes.append({**theme, "is_problem": sentence.level == "problem"})
        changes = [self._change(*each) for each in self.changes]
        tones = [change["tone"] for change in changes if change["is_node"]]
        return {
            "is_conversion": True,
            "themes": themes,
            "node_counts": {tone: tones.count(tone) for tone in ("added", "removed", "changed")},
            "equal": False,
            "is_reading": False,
            "notes": [CAVEAT],
            "weights_unknown": 0,
            "weights_problem": "",
            "changes": changes,
        }

    def sides(self, number: int) -> Sides:
        item = self.changes[number][1]
        old, new = ([*map(_describe, parts[:_MOST_ROWS])] for parts in self._ordered(item))
        rows = []
        for at in range(max(len(old), len(new))):
            cells = (side[at] if at < len(side) else "" for side in (old, new))
            rows.append(SideBySideRow("", next(cells), next(cells), False))
        return Sides(rows, [("", item.detail)] if item.detail else [])

    def add_counterparts(self, panel: dict[str, Any], key: str) -> None:
        """Put first in a node's panel what the node came from or became."""
        place = self._keys.find(key)
        if not place or not isinstance(place.part, Node) or "sections" not in panel or place.calls:
            return
        nodes = self._counterparts.get(place.part, ())
        rows = [FactItem(operator_label(node), part_name(node)) for node in nodes[:_MOST_ROWS]]
        section = {
            "id": "counterparts",
            "title": "Became" if self._draws_source else "Came from",
            "open": True,
        }
        items = to_builtins(rows or [FactItem("Nodes", "No counterpart was found.", style="muted")])
        # The first rows of a panel have no heading, and would seem to belong to this section.
        at = sum(not each["title"] for each in panel["sections"][:1])
        panel["sections"].insert(at, {**section, "count": len(nodes) or None, "items": items})

    def _ordered(self, item: Item) -> tuple[Sequence[Node | Value], Sequence[Node | Value]]:
        """Return the parts of the old model and of the new one."""
        return (item.converted, item.source) if self._draws_source else (item.source, item.converted)

    def _change(self, sentence: Sentence, item: Item) -> dict[str, Any]:
        old, new = self._ordered(item)
        first = (item.source or item.converted)[0]
        near = [node for node in item.near if node in self._drawn]
        is_node = isinstance(first, Node)
        kind = "value" if sentence.breaks_callers else "weight"
        nodes = [[part for part in parts if isinstance(part, Node)] for parts in (old, new)]
        return {
            "tone": "changed" if old and new else "added" if new else "removed",
            "is_node": is_node and (sentence.level != "routine" or not (old and new)),
            "is_unmarked": sentence.level == "routine",
            "title": operators_text(nodes[1] or nodes[0]) if is_node else kind,
            "name": part_name(first),
            "summary": item.detail,
            "keys": [self._keys.of(part) for part in near or new],
        }


def _describe(part: Node | Value) -> str:
    if isinstance(part, Node):
        return f"{operator_label(part)} {part_name(part)}"
    held = part.initializer
    kind = f"{held.dtype}{list(held.shape)}" if held else type_text(part.declared)
    return f"{part.name} {kind}"
