"""Attribute every byte of a model's encoding to the node, value or graph that it describes.

This reads the file's own protobuf records, because serialising a message again can change its length.
"""

from __future__ import annotations

import mmap
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from viewer.formats.document import ByteItem
from viewer.formats.onnx.attributes import graph_protos
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.wire import records
from viewer.ir import Graph, Node

if TYPE_CHECKING:
    from viewer.formats.onnx.source import Source

_NAMED_FROM = 1024
"""Attributes and metadata entries of fewer bytes than this are summed instead of named."""


ByteRanges = list[tuple[int, int]]


class _Fields(NamedTuple):
    node: int
    notes: tuple[int, ...]
    types: tuple[int, ...]
    tensors: dict[int, str]


_GRAPH = _Fields(1, (10, 16), (11, 12, 13), {5: "initializer", 15: "sparse_initializer"})
_FUNCTION = _Fields(7, (8, 14), (12,), {})
_STRUCTURE, _NOTES = "nodes and names", "metadata and doc strings"


def attribute_item(node: Node, name: str, size: int) -> ByteItem:
    if node.is_constant:
        return ByteItem(node, "constant")
    if size < _NAMED_FROM:
        return ByteItem(node, "attribute", "attributes")
    return ByteItem(node, "attribute", name, is_own=True)


def attribute_bytes(source: Source, data: bytes | mmap.mmap, message: str) -> Counter[ByteItem]:
    """Attribute the bytes of `data`, which encodes a message of the given kind.

    The counts sum to its length.
    """
    attribution, main = _ByteAttribution(source, data), source.model.main
    if message == "model":
        attribution.model()
    elif message == "graph":
        attribution.queue.append((main, [(0, len(data))]))
    else:
        attribution.items[ByteItem(main.outputs[0], "weight")] += len(data)
    for graph, spans in attribution.queue:
        attribution.graph(graph, spans)
    return attribution.items


class _ByteAttribution:
    def __init__(self, source: Source, data: bytes | mmap.mmap) -> None:
        self._source, self._data = source, data
        self.items: Counter[ByteItem] = Counter()
        self.queue: list[tuple[Graph, ByteRanges]] = []

    def model(self) -> None:
        model, items = self._source.model, self.items
        main = model.main
        functions = (graph for graph in model.graphs if graph.kind == "function")
        entries = iter(self._source.proto.metadata_props)
        spans: ByteRanges = []  # A message may come in several records, which are merged.
        for field, start, contents, end in records(self._data, 0, len(self._data)):
            item = ByteItem(main, "structure", _STRUCTURE)
            if field == 7:
                spans.append((contents, end))
                end = contents
            elif field == 25 and (function := next(functions, None)):
                self.queue.append((function, [(contents, end)]))
                item, end = ByteItem(function, "structure", _STRUCTURE), contents
            elif field == 20:
                item = ByteItem(main, "other", "training information")
            elif field == 14 and (entry := next(entries, None)) and end - start >= _NAMED_FROM:
                item = ByteItem(main, "metadata", f"metadata: {text(entry.key)}")
            elif field in (6, 14):
                item = ByteItem(main, "metadata", _NOTES)
            items[item] += end - start
        self.queue.append((main, spans))

    def graph(self, graph: Graph, spans: ByteRanges) -> None:
        items = self.items
        fields = _FUNCTION if graph.kind == "function" else _GRAPH
        nodes = iter(graph.nodes)
        values = {id(self._source.tensor_proto(v.initializer)): v for v in graph.values if v.initializer}
        proto = self._source.graph_proto(graph)
        tensors = {field: iter(getattr(proto, name)) for field, name in fields.tensors.items()}
        for field, start, contents, end in self._records(spans):
            item = ByteItem(graph, "structure", _STRUCTURE)
            if field == fields.node and (node := next(nodes, None)):
                self._node(node, start, contents, end)
                continue
            if field in tensors and (value := values.get(id(next(tensors[field], None)))):
                item = ByteItem(value, "weight")
            elif field in fields.notes:
                item = ByteItem(graph, "metadata", _NOTES)
            elif field in fields.types:
                item = ByteItem(graph, "structure", "declared types and shapes")
            elif fields is _FUNCTION and field == 11:
                item = ByteItem(graph, "attribute", "attributes")
            items[item] += end - start

    def _node(self, node: Node, first: int, inside: int, last: int) -> None:
        items, rest, place = self.items, last - first, 0
        bodies = iter(node.subgraphs)
        for field, start, contents, end in records(self._data, inside, last):
            size = end - start
            if field == 5:
                name = ""
                if node.subgraphs or size >= _NAMED_FROM:
                    proto = self._source.node_proto(node).attribute[place]
                    name = text(proto.name)
                    inner = self._bodies(proto, bodies, contents, end) if node.subgraphs else 0
                    size, rest = size - inner, rest - inner
                place += 1
                items[attribute_item(node, name, size)] += size
            elif field in (6, 9):
                items[ByteItem(node, "metadata", _NOTES)] += size
            else:
                continue
            rest -= size
        items[ByteItem(node, "structure", _STRUCTURE)] += rest

    def _bodies(self, attribute: Any, bodies: Iterator[Graph], start: int, end: int) -> int:
        """Queue an attribute's subgraphs, and return their size in bytes."""
        graphs = [next(bodies) for _ in graph_protos(attribute)]
        found: dict[int, ByteRanges] = {6: [], 11: []}  # The fields `g` and `graphs`.
        for field, _, contents, stop in records(self._data, start, end):
            if field in found:
                found[field].append((contents, stop))
        each = [found[6]] if found[6] else [[span] for span in found[11]]
        queued = list(zip(graphs, each, strict=False))
        self.queue += queued
        return sum(stop - contents for _, spans in queued for contents, stop in spans)

    def _records(self, spans: ByteRanges) -> Iterator[tuple[int, int, int, int]]:
        for start, end in spans:
            yield from records(self._data, start, end)
