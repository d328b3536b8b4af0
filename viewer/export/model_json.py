"""The Model JSON, as docs/model-json.md describes it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from viewer.formats.document import Document
from viewer.ir import Attribute, Graph, Node, Tensor, Value, ValueType
from viewer.ir.collector import collector_paused
from viewer.ir.plain import plain, plain_header, plain_shape, plain_type
from viewer.shapes import Shapes, Symbol

FORMAT = 1
MOST_ITEMS = 1024
MOST_CHARACTERS = 16384
_SINGLE = frozenset({"float", "int", "string", "tensor", "graph", "sparse_tensor", "type_proto"})

Json = dict[str, Any]


def model_json(source: Document, shapes: Shapes) -> bytes:
    header = {**plain_header(source.model), "missing_files": source.missing_files}
    if source.format_title:
        header["file_format"] = source.format_title
    with collector_paused():
        graphs = [_graph(graph, shapes) for graph in source.model.graphs]
        symbols = [_symbol(each) for each in shapes.symbols.values()]
        return msgspec.json.encode({"format": FORMAT, "model": header, "graphs": graphs, "symbols": symbols})


def _symbol(symbol: Symbol) -> Json:
    return {
        "name": symbol.name,
        "reason": symbol.reason,
        "value": symbol.value.id,
        "axis": symbol.axis,
        "node": symbol.node.id if symbol.node else None,
        "calls": [call.id for call in symbol.calls],
    }


def _graph(graph: Graph, shapes: Shapes) -> Json:
    parent = graph.parent
    described: Json = {
        "id": graph.id,
        "name": graph.name,
        "kind": graph.kind,
        "parent": {"node": parent.id, "attribute": graph.parent_attribute} if parent else None,
        "inputs": [value.id for value in graph.inputs],
        "outputs": [value.id for value in graph.outputs],
        "nodes": [_node(node) for node in graph.nodes],
        "values": [_value(value, shapes) for value in graph.values],
        "edges": _edges(graph),
        "initializers": [
            {"value": value.id, "name": value.name, **_tensor(value.initializer)}
            for value in graph.values
            if value.initializer is not None
        ],
    }
    if graph.kind == "function":
        described |= {
            "domain": graph.domain,
            "overload": graph.overload,
            "opsets": {domain: plain(version) for domain, version in graph.opsets.items()},
            "parameters": {
                name: _attribute(default) if default else None for name, default in graph.parameters.items()
            },
        }
    return _with_notes(described, graph.doc, graph.metadata)


def _node(node: Node) -> Json:
    described: Json = {
        "id": node.id,
        "name": node.name,
        "op_type": node.op_type,
        "domain": node.domain,
        "inputs": [value.id if value else None for value in node.inputs],
        "outputs": [value.id if value else None for value in node.outputs],
        "attributes": [_attribute(attribute) for attribute in node.attributes],
    }
    if node.overload:
        described["overload"] = node.overload
    if node.function is not None:
        described["function"] = node.function.id
    return _with_notes(described, node.doc, node.metadata)


def _value(value: Value, shapes: Shapes) -> Json:
    described = {
        "id": value.id,
        "name": value.name,
        **plain_type(shapes.of(value)),
        "source": shapes.origin(value),
    }
    if conditions := shapes.conditions(value):
        described["conditions"] = conditions
    return _with_notes(described, value.doc, value.metadata)


def _edges(graph: Graph) -> list[Json]:
    edges = [
        _edge(value, node.id, slot)
        for node in graph.nodes
        for slot, value in enumerate(node.inputs)
        if value is not None
    ]
    return edges + [_edge(value, None, slot) for slot, value in enumerate(graph.outputs)]


def _edge(value: Value, target: str | None, slot: int) -> Json:
    source = value.producer.id if value.producer else None
    return {"value": value.id, "source": source, "target": target, "slot": slot}


def _attribute(attribute: Attribute) -> Json:
    described: Json = {"name": attribute.name, "type": attribute.type, "value": None}
    held = attribute.value
    if attribute.reference:
        described["reference"] = attribute.reference
    elif held is not None:
        is_single = attribute.type in _SINGLE
        items = [held] if is_single else held if attribute.type == "graphs" else held[:MOST_ITEMS]
        written = [_item(item) for item in items]
        described["value"] = written[0] if is_single else written
        is_cut = any(isinstance(item, str) and len(item) > MOST_CHARACTERS for item in items)
        if is_cut or (not is_single and len(held) > len(items)):
            described |= {"truncated": True, "length": len(held)}
    return _with_notes(described, attribute.doc, None)


def _item(item: Any) -> Any:
    if isinstance(item, bool):
        return int(item)  # As in ONNX, a flag has the type int.
    if isinstance(item, Tensor):
        return _tensor(item)
    if isinstance(item, Graph):
        return item.id
    if isinstance(item, ValueType):
        return plain_type(item)
    return item[:MOST_CHARACTERS] if isinstance(item, str) else plain(item)


def _tensor(tensor: Tensor) -> Json:
    described: Json = {
        "dtype": tensor.dtype,
        "shape": plain_shape(tensor.shape),
        "bytes": plain(tensor.nbytes),
    }
    elements = tensor.elements()
    if elements is not None and (tensor.nbytes or 0) <= MOST_CHARACTERS:
        described["elements"] = [plain(element) for element in elements]
    if tensor.stored_count is not None:
        described |= {"sparse": True, "stored": plain(tensor.stored_count)}
    storage = tensor.storage
    if storage.kind == "external":
        described["external"] = {
            "location": storage.location,
            "offset": plain(storage.offset),
            "length": plain(storage.length),
        }
    if storage.problem:
        described["problem"] = storage.problem
    return _with_notes(described, tensor.doc, tensor.metadata)


def _with_notes(described: Json, doc: str, metadata: Mapping[str, str] | None) -> Json:
    if doc:
        described["doc"] = doc
    if metadata:
        described["metadata"] = dict(metadata)
    return described
