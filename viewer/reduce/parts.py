"""Builds a model from some nodes of the main graph."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any, cast

import numpy as np
from onnx import ModelProto, TypeProto, helper

from viewer.formats.onnx import Source
from viewer.formats.onnx.calls import Functions
from viewer.ir import Node, Value
from viewer.ops.signatures import type_proto
from viewer.run.feeds import Feeds
from viewer.run.stepper import reads, results
from viewer.shapes import refine_shapes
from viewer.tensors.keys import held_by


class Parts:
    """Each part keeps the original's versions and declared types, since any of them may cause the failure."""

    def __init__(self, source: Source, feeds: Feeds) -> None:
        self._source, self.shapes = source, refine_shapes(source, feeds.sizes)
        graph, main = source.proto.graph, source.model.main
        self._dense = {tensor.name: tensor for tensor in graph.initializer}
        self._sparse = {tensor.values.name: tensor for tensor in graph.sparse_initializer}
        self._inputs = {info.name: info for info in graph.input}
        self._declared = {info.name: info for info in (*graph.value_info, *graph.output)}
        self._functions = Functions(source.proto.functions)
        self._outputs = set(main.outputs)
        self.nodes = [node for node in main.sorted_nodes if not all(map(held_by, results([node])))]
        """The nodes that can be removed. A Constant goes with the nodes that use it."""

    def cut(self, nodes: Sequence[Node]) -> list[Value]:
        """Lists the values that these nodes use, and that other nodes compute."""
        return [value for value in _outer(nodes) if value.producer and not held_by(value)]

    def outputs(self, nodes: Sequence[Node]) -> list[Value]:
        """Lists the results that leave a part. Further outputs could stop the fusion that is at fault."""
        used = {value for node in nodes for value in reads(node)}
        ends = [value for value in results(nodes) if value not in used]
        kept = [
            value for value in results(nodes) if value in self._outputs or (value.uses and value not in used)
        ]
        return kept or ends

    def build(
        self, nodes: Sequence[Node], known: Mapping[Value, Any], outputs: Sequence[Value]
    ) -> tuple[ModelProto, dict[str, Any]]:
        """Returns the model and its inputs. `known` has the original's inputs, and the values of the cut."""
        whole, feed = self._source.proto, {}
        part = ModelProto(ir_version=whole.ir_version, opset_import=whole.opset_import)
        graph = part.graph
        graph.name = "reduced"
        for value in _outer(nodes):
            if value in known:
                feed[value.name] = known[value]
            if value.producer and value in known:
                graph.input.add(name=value.name, type=_type_of(known[value]))
            elif value.producer:
                graph.node.append(self._source.node_proto(value.producer))
            else:
                for table, field in (
                    (self._inputs, graph.input),
                    (self._dense, graph.initializer),
                    (self._sparse, graph.sparse_initializer),
                ):
                    field.extend([table[value.name]] if value.name in table else ())
        graph.node.extend(map(self._source.node_proto, nodes))
        leaving = set(outputs)
        for value in results(nodes):
            if value not in leaving and value.name in self._declared:
                graph.value_info.append(self._declared[value.name])
        for value in outputs:
            graph.output.add(name=value.name, type=self._output_type(value))
        part.functions.extend(self._functions.called_by(graph.node))
        return part, feed

    def _output_type(self, value: Value) -> TypeProto | None:
        if value.name in self._declared:
            return cast(TypeProto, self._declared[value.name].type)
        inferred = type_proto(self.shapes.of(value))
        for dim in inferred.tensor_type.shape.dim if inferred else ():
            dim.Clear()  # A size that we inferred must not become a second cause of failure.
        return inferred


def _outer(nodes: Sequence[Node]) -> list[Value]:
    made: Container[Value] = set(results(nodes))
    return list(dict.fromkeys(value for node in nodes for value in reads(node) if value not in made))


def _type_of(array: Any) -> TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(array.dtype)), array.shape)
