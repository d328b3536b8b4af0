"""Precomputes the inspector's details for every part, with the view and box in which the part is drawn."""

from __future__ import annotations

import re
from collections import deque

import msgspec

from viewer.diagram.navigate import Navigator, PartInstance
from viewer.export.standalone.chunks import ChunkStore
from viewer.export.standalone.scenes import Scenes, without_numbers
from viewer.formats.document import Document
from viewer.grouping import Group, Structure
from viewer.inspector.details import details
from viewer.inspector.index import IndexBuilder, IndexTree
from viewer.ir import Graph, Keys, Node, Value
from viewer.shapes import Shapes

_MOST_CONTINUED_BYTES = 16 << 20
"""The limit, before compression, for the later pages of long lists and texts."""

# A quote within a JSON string is escaped, so a model's text cannot be mistaken for one of these fields.
_TEXT = rb'("(?:[^"\\]|\\.)+")'
_CONTINUATION = re.compile(rb'(?:"rest":|"type":"more","key":)' + _TEXT)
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

    def answer(key: str) -> msgspec.Raw:
        encoded = msgspec.json.encode(details(source, shapes, keys, structure, key))
        continuations.extend(map(msgspec.json.decode, _CONTINUATION.findall(encoded)))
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
    for key in sorted(instances, key=lambda key: (bool(key), _sort(instances[key]), without_numbers(key))):
        view, box = scenes.home(instances[key])
        chunk_store.add("parts", key, {"details": answer(key), "view": view, "box": box})
    room = _MOST_CONTINUED_BYTES
    while continuations and room > 0:
        key = continuations.popleft()
        continued = answer(key)
        chunk_store.add("parts", key, {"details": continued})
        room -= len(continued)
    return tensors


def _sort(instance: PartInstance) -> tuple[str, str]:
    """Return a sort key that puts parts with similar details together, so that they compress well."""
    part = instance.part
    if isinstance(part, Node):
        return "node", part.op_type
    if isinstance(part, Graph | Group):
        return "holder", ""
    return "value", part.producer.op_type if part.producer else ""
