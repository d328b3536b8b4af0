"""Precomputes the inspector's details for every part, with the view and box in which the part is drawn."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import replace
from typing import Any

import msgspec

from viewer.diagram.navigate import Navigator, PartInstance
from viewer.export.standalone.chunks import ChunkStore
from viewer.export.standalone.scenes import Scenes, without_numbers
from viewer.formats.document import Document
from viewer.grouping import Group, Structure
from viewer.inspector.details import details, find_panel
from viewer.inspector.details.context import Context
from viewer.inspector.details.panel import Panel
from viewer.inspector.index import IndexBuilder, IndexTree
from viewer.ir import Graph, Keys, Node, Value
from viewer.shapes import Shapes

_MOST_CONTINUED_BYTES = 16 << 20
"""The limit, before compression, for the later pages of long lists and texts."""

# A quote within a JSON string is escaped, so a model's text cannot be mistaken for one of these fields.
_TEXT = rb'("(?:[^"\\]|\\.)+")'
_CONTINUATIONS = [re.compile(start + _TEXT) for start in (b'"rest":', b'"type":"more","key":')]
_TENSOR = re.compile(rb'"tensor":' + _TEXT)


def add_panels(
    source: Document,
    keys: Keys,
    structure: Structure,
    shapes: Shapes,
    scenes: Scenes,
    chunk_store: ChunkStore,
) -> set[str]:
    """Store the search index and the panels. Return the keys of the tensors that the panels offer to open."""
    continuations: deque[str] = deque()
    tensors: set[str] = set()

    def answer(response: dict[str, Any]) -> msgspec.Raw:
        encoded = msgspec.json.encode(response)
        for pattern in _CONTINUATIONS:
            continuations.extend(map(msgspec.json.decode, pattern.findall(encoded)))
        tensors.update(map(msgspec.json.decode, _TENSOR.findall(encoded)))
        return msgspec.Raw(encoded)

    index = IndexBuilder(IndexTree(source.model, keys, structure, scenes.crossings), shapes).advance(
        float("inf")
    )
    chunk_store.put("index", msgspec.json.encode(index))
    navigator = Navigator(source.model, keys, structure)
    instances: dict[str, PartInstance] = {}
    for root in scenes.roots:
        inside: list[Node | Value] = []
        if isinstance(root.part, Graph):
            inside = [*root.part.nodes, *root.part.values]
        for instance in (root, *(PartInstance(part, root.calls) for part in inside)):
            instances.setdefault(navigator.key(instance), instance)
    context, documentation = Context(source, shapes, keys, structure), _Documentation(chunk_store)
    for key in sorted(instances, key=lambda key: (bool(key), _sort(instances[key]), without_numbers(key))):
        view, box = scenes.home(instances[key])
        panel = find_panel(context, key)
        assert panel
        panel, link = documentation.taken_from(panel)
        chunk_store.add(
            "parts", key, {"details": answer(panel.first_page(key)), "view": view, "box": box, **link}
        )
    room = _MOST_CONTINUED_BYTES
    while continuations and room > 0:
        key = continuations.popleft()
        continued = answer(details(source, shapes, keys, structure, key))
        chunk_store.add("parts", key, {"details": continued})
        room -= len(continued)
    return tensors


class _Documentation:
    """Stores each operator's documentation once. It is the last section of a node's panel, and most of it."""

    def __init__(self, chunk_store: ChunkStore) -> None:
        self._chunk_store = chunk_store
        self._stored: dict[int, tuple[int, object]] = {}
        """By the id of its first row, a section's number, and that row, which keeps the id in use."""

    def taken_from(self, panel: Panel) -> tuple[Panel, dict[str, int]]:
        """Return a panel without its documentation, and the field by which the page finds that."""
        last = panel.sections[-1]
        if last.id != "documentation" or not last.count:
            return panel, {}
        row = last.row(0)
        if id(row) not in self._stored:
            (section,) = replace(panel, sections=[last]).first_page("")["sections"]
            self._chunk_store.add("documentation", len(self._stored), section)
            self._stored[id(row)] = len(self._stored), row
        return replace(panel, sections=panel.sections[:-1]), {"documentation": self._stored[id(row)][0]}


def _sort(instance: PartInstance) -> tuple[str, str]:
    """Return a sort key that puts parts with similar details together, so that they compress well."""
    part = instance.part
    if isinstance(part, Node):
        return "node", part.op_type
    if isinstance(part, Graph | Group):
        return "holder", ""
    return "value", part.producer.op_type if part.producer else ""
