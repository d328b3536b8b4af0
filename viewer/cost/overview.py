"""Summarise what a model contains and what one run of it costs, for the page and for `viewer info`."""

from __future__ import annotations

from typing import Any

from viewer.cost.answers import OperatorRow, Overview, Precision
from viewer.cost.assumed import Assumptions
from viewer.cost.byte_tree import byte_tree, data_files
from viewer.cost.one_sample import assumed_cost, one_sample_shapes
from viewer.cost.run import GraphCost, run_cost
from viewer.cost.sizes import dynamic_axes
from viewer.cost.tables import largest_weights
from viewer.formats.document import Document
from viewer.grouping import Structure
from viewer.ir import Keys, Model, Value
from viewer.ir.caches import Attention, find_kv_cache
from viewer.ir.plain import plain, plain_header, plain_type
from viewer.ir.sizes import Sizes
from viewer.ir.text import type_text
from viewer.ops import schema_of
from viewer.shapes import Shapes
from viewer.tensors.weights import Weights, generated_parameters, weights

_LARGEST_WEIGHTS = 10


def overview(source: Document, shapes: Shapes, keys: Keys, sizes: Sizes) -> Overview:
    """`shapes` are those that follow from `sizes`."""
    model = source.model
    nodes = [node for graph in model.main.with_nested() for node in graph.nodes]
    precisions = _precisions(model)
    cost = run_cost(source, shapes)
    found = Overview(
        file_bytes=source.file_size,
        total_bytes=source.file_size + sum(file.size for file in data_files(source) if not file.unpacked),
        nodes=len(nodes),
        parameters=sum(each.parameters for each in precisions),
        generated_parameters=generated_parameters(Weights(model), nodes, shapes),
        weight_bytes=sum(each.bytes for each in precisions),
        precisions=precisions,
        operators=_operators(model, cost, keys),
        dynamic_axes=dynamic_axes(source, shapes, keys),
        macs=cost.macs.total(keys),
        peak_activation_bytes=cost.peak.total(keys),
        peak_key=keys.of(cost.peak_node) if cost.peak_node and cost.peak.value is not None else None,
        has_opsets=model.dialect is None,
    )
    typical = None
    if source.as_onnx:
        more = Assumptions(source.as_onnx, sizes, shapes)
        found.assumed, found.phases, found.kv_cache = more.assumed(keys), more.phases(keys), more.kv_cache()
        typical = more.typical.cost if more.typical else None
    elif one_sample := one_sample_shapes(model):
        typical = run_cost(source, one_sample)
        found.assumed = assumed_cost(typical, keys)
    if typical:
        for row in found.operators:
            row.assumed_macs = typical.of_operator((row.domain, row.op_type))
    return found


def _precisions(model: Model) -> list[Precision]:
    found: dict[str, Precision] = {}
    for weight in weights(model):
        dtype = weight.precision or "unknown"
        row = found.setdefault(dtype, Precision(dtype, 0, 0, 0))
        row.tensors += 1
        row.parameters += weight.parameters
        row.bytes += weight.nbytes or 0
    return sorted(found.values(), key=lambda row: -row.bytes)


def _operators(model: Model, cost: GraphCost, keys: Keys) -> list[OperatorRow]:
    """Make a row for each operator. A function may import its own opset, so the first node's is used."""
    rows: dict[tuple[str, str], OperatorRow] = {}
    for graph in model.graphs:
        if (kind := graph.top.kind) == "training":
            continue
        for node in graph.nodes:
            operator = node.domain, node.op_type
            if (row := rows.get(operator)) is None:
                opset = graph.opsets.get(node.domain)
                schema = schema_of(node) if opset is not None else None
                row = rows[operator] = OperatorRow(
                    op_type=node.op_type,
                    domain=node.domain,
                    opset=opset,
                    version=schema.since_version if schema else None,
                    is_function=node.function is not None,
                    count=0,
                    in_functions=0,
                    macs=cost.of_operator(operator),
                    key=keys.of(node),
                )
            row.count += kind == "main"
            row.in_functions += kind == "function"
    return sorted(rows.values(), key=lambda row: (-row.count - row.in_functions, row.domain, row.op_type))


def summarize(
    source: Document, shapes: Shapes, keys: Keys, structure: Structure, sizes: Sizes
) -> dict[str, Any]:
    model = source.model
    graphs = model.main.with_nested()
    cache = find_kv_cache(model.main)
    cached = {
        end: t.attention for t in (cache.tensors if cache else ()) for end in (t.past, t.present) if end
    }
    found = overview(source, shapes, keys, sizes)
    operators = {".".join(filter(None, (row.domain, row.op_type))): row.count for row in found.operators}
    return {
        "file": source.path.name,
        "file_bytes": source.file_size,
        "name": model.main.name,
        "format": source.format_title or "ONNX",
        **plain_header(model),
        "inputs": [_port(value, shapes, cached) for value in model.main.inputs],
        "outputs": [_port(value, shapes, cached) for value in model.main.outputs],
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
        "assumed": found.assumed
        and {
            "dims": found.assumed.dims,
            "macs": plain(found.assumed.macs.value),
            "peak_activation_bytes": plain(found.assumed.peak_activation_bytes.value),
        },
        "kv_cache": found.kv_cache,
        "missing_files": source.missing_files,
        "overview": found,
        "largest_weights": largest_weights(source, shapes, keys, structure, _LARGEST_WEIGHTS),
        "bytes": byte_tree(source, keys, structure),
    }


def _port(value: Value, shapes: Shapes, cached: dict[Value, Attention]) -> dict[str, Any]:
    known = shapes.of(value)
    port = {"name": value.name, "type": type_text(known), **plain_type(known)}
    if conditions := shapes.conditions(value):
        port["conditions"] = conditions
    if value.is_input and value.initializer is not None:
        port["has_default"] = True
    if value in cached:
        port["kv_cache"] = cached[value]
    return port
