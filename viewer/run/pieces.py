"""Builds a model from consecutive nodes of the main graph, in which every result is an output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from onnx import ModelProto, TypeProto

from viewer.formats.onnx import Source
from viewer.ir import Node, Value
from viewer.run.seeds import Seeds, set_seeds
from viewer.tensors.keys import held_by

_WEIGHTS_NEED_NO_INPUTS = 4  # From this IR version on, an initializer need not be an input.


def reads(node: Node) -> list[Value]:
    return [*filter(None, node.inputs), *node.captures]


def results(nodes: Sequence[Node]) -> Iterator[Value]:
    return (value for node in nodes for value in node.outputs if value)


class Pieces:
    def __init__(self, source: Source, seeds: Seeds) -> None:
        self._source, self._seeds = source, seeds
        graph = source.proto.graph
        self._dense = {tensor.name: tensor for tensor in graph.initializer}
        self._sparse = {tensor.values.name: tensor for tensor in graph.sparse_initializer}
        self.declared = {info.name: info.type for info in (*graph.value_info, *graph.output, *graph.input)}

    def empty(self) -> ModelProto:
        whole = self._source.proto
        piece = ModelProto(ir_version=max(whole.ir_version, _WEIGHTS_NEED_NO_INPUTS))
        piece.opset_import.extend(whole.opset_import)
        piece.graph.name = "piece"
        return piece

    def of(self, nodes: Sequence[Node], known: Mapping[Value, TypeProto]) -> ModelProto:
        """Builds the model for these nodes.

        Its inputs are the `known` values that they use. The inputs have no shapes, because a declared shape
        could be out of date.
        """
        piece, made = self.empty(), set(results(nodes))
        graph = piece.graph
        for value in dict.fromkeys(value for node in nodes for value in reads(node) if value not in made):
            if value in known:
                graph.input.add(name=value.name, type=known[value])
            elif value.producer and held_by(value):
                graph.node.append(self._source.node_proto(value.producer))
            elif value.name in self._dense:
                graph.initializer.append(self._dense[value.name])
            elif value.name in self._sparse:
                graph.sparse_initializer.append(self._sparse[value.name])
        for node in nodes:
            graph.node.append(self._source.node_proto(node))
        for value in results(nodes):
            graph.output.add(name=value.name, type=without_shape(self.declared.get(value.name)))
        if any(node.function or node.subgraphs for node in nodes):
            piece.functions.extend(self._source.proto.functions)
        set_seeds(piece, self._seeds)
        return piece


def without_shape(declared: TypeProto | None) -> TypeProto | None:
    if declared is None or not declared.WhichOneof("value"):
        return None
    inner = bare = TypeProto()
    bare.CopyFrom(declared)
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, kind).elem_type
    if kind == "tensor_type":
        inner.tensor_type.ClearField("shape")
        if not inner.tensor_type.elem_type:
            return None
    return bare
