"""Precomputes the inspector's details for every part, with the view and box in which the part is drawn."""

from __future__ import annotations

import re
from collections import deque

import msgspec

from viewer.diagram.navigate import Navigator, PartInstance
from viewer.export.standalone.chunks import ChunkStore
from viewer.export.standalone.scenes import Scenes, without_numbers
from viewer.formats.onnx import Source
from viewer.grouping import Group, Structure
from viewer.inspector.details import details
from viewer.inspector.index import IndexBuilder
from viewer.ir import Graph, Keys, Node, Value
from viewer.shapes import Shapes

_MOST_CONTINUED_BYTES = 16 << 20
"""The limit, before compression, for the later pages of long lists and texts."""

# A quote within a JSON string is escaped, so a model's text cannot be mistaken for one of these fields.
_TEXT = rb'("(?:[^"\\]|\\.)+")'
_CONTINUATION = re.compile(rb'(?:"rest":|"type":"more","key":)' + _TEXT)
_TENSOR = re.compile(rb'"tensor":' + _TEXT)


class Panels:
    def __init__(
        self, source: Source, keys: Keys, structure: Structure, shapes: Shapes, chunk_store: ChunkStore
    ) -> None:
        self._source, self._keys, self._structure, self._shapes = source, keys, structure, shapes
        self._chunk_store = chunk_store
        self._continuations: deque[str] = deque()
        self.tensors: set[str] = set()
        """The keys of the tensors that the panels offer to open."""

    def write(self, scenes: Scenes) -> None:
        model = self._source.model
        builder = IndexBuilder(model, self._keys, self._structure, self._shapes, scenes.crossings)
        index = builder.advance(float("inf"))
        self._chunk_store.put("index", msgspec.json.encode(index))
        navigator = Navigator(model, self._keys, self._structure)
        instances: dict[str, PartInstance] = {}
        for root in scenes.roots:
            inside: list[Node | Value] = []
            if isinstance(root.part, Graph):
                inside = [*root.part.nodes, *root.part.values]
            for instance in (root, *(PartInstance(part, root.calls) for part in inside)):
                instances.setdefault(navigator.key(instance), instance)
        for key in sorted(
            instances, key=lambda key: (bool(key), _sort(instances[key]), without_numbers(key))
        ):
            view, box = scenes.home(instances[key])
            self._chunk_store.add(
                "parts", key, {"details": msgspec.Raw(self._answer(key)), "view": view, "box": box}
            )
        room = _MOST_CONTINUED_BYTES
        while self._continuations and room > 0:
            key = self._continuations.popleft()
            answer = self._answer(key)
            self._chunk_store.add("parts", key, {"details": msgspec.Raw(answer)})
            room -= len(answer)

    def _answer(self, key: str) -> bytes:
        answer = msgspec.json.encode(details(self._source, self._shapes, self._keys, self._structure, key))
        self._continuations.extend(map(msgspec.json.decode, _CONTINUATION.findall(answer)))
        self.tensors.update(map(msgspec.json.decode, _TENSOR.findall(answer)))
        return answer


def _sort(instance: PartInstance) -> tuple[str, str]:
    """Return a sort key that puts parts with similar details together, so that they compress well."""
    part = instance.part
    if isinstance(part, Node):
        return "node", part.op_type
    if isinstance(part, Graph | Group):
        return "holder", ""
    return "value", part.producer.op_type if part.producer else ""
