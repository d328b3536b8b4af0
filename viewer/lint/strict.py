"""Runs onnx's strict shape inference in time that is linear in the number of subgraphs.

onnx copies the types of all earlier values for each subgraph. So a graph with many subgraphs is inferred in
parts, each of which has only the values that it uses.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, ValueInfoProto, shape_inference

from viewer.formats.onnx.attributes import graph_protos
from viewer.formats.onnx.calls import Functions
from viewer.heartbeat import send_heartbeat

_NODES_A_PART = 200
_MOST_SUBGRAPHS_AT_ONCE = 400
_FIELDS = ("input", "output", "value_info", "initializer", "sparse_initializer")


def infer_strictly(model: ModelProto) -> None:
    """Raise what onnx raises for the whole model. Its nodes must be in topological order."""
    subgraphs = sum(each.type == AttributeProto.GRAPH for node in model.graph.node for each in node.attribute)
    if subgraphs > _MOST_SUBGRAPHS_AT_ONCE:
        try:
            return _infer_in_parts(model)
        except (shape_inference.InferenceError, ValueError, RuntimeError):
            pass  # Whether onnx reports an error, and which, depends on the other nodes too.
    _infer(model)
    return None


def _infer(model: ModelProto) -> GraphProto:
    return shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph


def _infer_in_parts(model: ModelProto) -> None:
    graph, functions = model.graph, Functions(model.functions)
    stored: dict[str, list[tuple[str, Any]]] = {}
    for field in _FIELDS:
        for each in getattr(graph, field):
            name = each.values.name if field == "sparse_initializer" else each.name
            stored.setdefault(name, []).append((field, each))
    inferred: dict[str, ValueInfoProto] = {}
    constants: dict[str, NodeProto] = {}
    for start in range(0, len(graph.node), _NODES_A_PART):
        send_heartbeat()
        nodes = graph.node[start : start + _NODES_A_PART]
        part = ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
        # The first part also has the initializers that no node uses, whose declared types are checked.
        for name in dict.fromkeys([*_names(nodes), *(() if start else stored)]):
            if name in inferred and name not in constants:
                part.graph.input.append(inferred[name])
                continue
            part.graph.node.extend([constants[name]] if name in constants else ())
            for field, each in stored.get(name, ()):
                getattr(part.graph, field).append(each)
        part.graph.node.extend(nodes)
        part.functions.extend(functions.called_by(nodes))
        result, made = _infer(part), {name for node in nodes for name in node.output}
        inferred |= {each.name: each for each in (*result.value_info, *result.output) if each.name in made}
        constants |= {name: node for node in nodes if node.op_type == "Constant" for name in node.output}


def _names(nodes: Sequence[NodeProto]) -> Iterator[str]:
    for node in nodes:
        yield from (*node.input, *node.output)
        for body in (body for attribute in node.attribute for body in graph_protos(attribute)):
            yield from (each.name for each in (*body.input, *body.output, *body.initializer))
            yield from _names(body.node)
