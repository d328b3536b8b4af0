"""Collect the data that `viewer info` prints."""

from __future__ import annotations

from typing import Any

from viewer.cost.byte_tree import byte_tree
from viewer.cost.overview import overview
from viewer.cost.tables import largest_weights
from viewer.formats.onnx import Source
from viewer.grouping import Structure
from viewer.ir import Keys, Value
from viewer.ir.plain import plain, plain_header, plain_type
from viewer.ir.text import type_text
from viewer.shapes import Shapes

_LARGEST_WEIGHTS = 10


def summarize(source: Source, shapes: Shapes, keys: Keys, structure: Structure) -> dict[str, Any]:
    model = source.model
    graphs = model.main.with_nested()
    found = overview(source, shapes, keys)
    operators = {".".join(filter(None, (row.domain, row.op_type))): row.count for row in found.operators}
    return {
        "file": source.path.name,
        "file_bytes": source.file_size,
        "name": model.main.name,
        **plain_header(model),
        "inputs": [_port(value, shapes) for value in model.main.inputs],
        "outputs": [_port(value, shapes) for value in model.main.outputs],
        "nodes": found.nodes,
        "edges": sum(v is not None for graph in graphs for node in graph.nodes for v in node.inputs)
        + sum(len(graph.outputs) for graph in graphs),
        "initializers": sum(v.initializer is not None for graph in graphs for v in graph.values),
        "subgraphs": len(graphs) - 1,
        "functions": sum(graph.kind == "function" for graph in model.graphs),
        "operators": {name: n for name, n in sorted(operators.items(), key=lambda pair: -pair[1]) if n},
        "parameters": plain(found.parameters),
        "generated_parameters": plain(found.generated_parameters),
        "weight_bytes": plain(found.weight_bytes),
        "macs": plain(found.macs.value),
        "peak_activation_bytes": plain(found.peak_activation_bytes.value),
        "missing_files": source.missing_files,
        "overview": found,
        "largest_weights": largest_weights(source, shapes, keys, structure, _LARGEST_WEIGHTS),
        "bytes": byte_tree(source, keys, structure),
    }


def _port(value: Value, shapes: Shapes) -> dict[str, Any]:
    known = shapes.of(value)
    port = {"name": value.name, "type": type_text(known), **plain_type(known)}
    if conditions := shapes.conditions(value):
        port["conditions"] = conditions
    return port
