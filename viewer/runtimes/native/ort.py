"""Runs an .ort file in ONNX Runtime."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from onnx import GraphProto, ModelProto

from viewer.formats.document import Document
from viewer.ir import Graph, Value
from viewer.runtimes.exchange import outputs_of
from viewer.runtimes.materialise import model_file
from viewer.runtimes.native.model import Arrays, NativeModel
from viewer.runtimes.onnxruntime import ONNX_RUNTIME


class OrtModel(NativeModel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.title = f"{ONNX_RUNTIME.title} {ONNX_RUNTIME.version()}"

    def run(self, inputs: Mapping[Value, Any], wanted: Sequence[Value] = ()) -> Arrays:
        source = self.document.as_onnx
        assert source
        more = [value for value in wanted if value not in self.main.outputs]
        if more:
            # Outputs cannot be added to the file, so its nodes and weights run as an ONNX model.
            proto = ModelProto()
            proto.CopyFrom(source.proto)
            for value in more:
                proto.graph.output.add(name=value.name)
            _make_valid(self.main, proto.graph)
            with model_file(source, proto) as path:
                session = ONNX_RUNTIME.session(str(path), optimise=False)
        else:
            content = source.tensors.own.read(0, source.tensors.own.size)
            config = {"session.load_model_format": "ORT"}
            session = ONNX_RUNTIME.session(bytes(content), optimise=True, config=config)
        results = outputs_of(session, {value.name: array for value, array in inputs.items()})
        named = {port.name: result for port, result in zip(session.get_outputs(), results, strict=True)}
        return {value: named[value.name] for value in (*more, *self.main.outputs)}


def _make_valid(graph: Graph, proto: GraphProto) -> None:
    """Names each graph and sorts its nodes. ONNX requires both, and the .ort format neither."""
    proto.name = proto.name or "graph"
    nodes = dict(zip(graph.nodes, proto.node, strict=True))
    for node, held in nodes.items():
        attributes = {attribute.name: attribute for attribute in held.attribute}
        for body in node.subgraphs:
            _make_valid(body, attributes[body.parent_attribute].g)
    ordered = GraphProto(node=[nodes[node] for node in graph.sorted_nodes])
    del proto.node[:]
    proto.node.extend(ordered.node)
