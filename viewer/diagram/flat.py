"""Decides whether a graph starts flat or grouped."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from viewer.diagram.borders import Borders
from viewer.grouping import Group, Structure
from viewer.ir import Graph

_ALWAYS_FLAT, _LARGEST_FLAT = 20, 200
_SMALLEST_LAYER = 4
_FEWEST_SIMILAR = 3


def starts_flat(graph: Graph, structure: Structure, borders: Borders) -> bool:
    """A tiny graph starts flat, and a large one grouped. Any other starts grouped if its layers repeat."""
    drawn = sum(1 for _ in islice(filter(borders.is_drawn, graph.nodes), _LARGEST_FLAT + 1))
    if not _ALWAYS_FLAT < drawn <= _LARGEST_FLAT:
        return drawn <= _ALWAYS_FLAT
    groups = [part for part in structure.children(graph) if isinstance(part, Group)]
    similar: Counter[tuple[str, ...]] = Counter()
    for group in groups:
        groups += group.subgroups()
        if group.pattern or borders.of(group).drawn < _SMALLEST_LAYER:
            continue
        if group.kind == "run":
            return False
        # Layers that differ only in their widths, as in a U-Net, form no repeat group.
        similar[tuple(sorted(node.op_type for node in group.nodes() if borders.is_drawn(node)))] += 1
    return max(similar.values(), default=0) < _FEWEST_SIMILAR
