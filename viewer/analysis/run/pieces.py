"""A stretch of the main graph as a model of its own, in which every result is an output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from onnx import ModelProto, NodeProto, TypeProto, helper

from viewer.analysis.tensors.keys import held_by
from viewer.model import Node, Value
from viewer.reader import Source

_RANDOM = frozenset(
    ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Multinomial", "Bernoulli")
)
_WEIGHTS_NEED_NO_INPUTS = 4  # The first IR version of which that is true.
_WHOLE_FLOATS = 2**24


def reads(node: Node) -> list[Value]:
    return [*filter(None, node.inputs), *node.captures]


def results(nodes: Sequence[Node]) -> Iterator[Value]:
    return (value for node in nodes for value in node.outputs if value)


class Pieces:
    def __init__(self, source: Source, seed: int) -> None:
        self._source, self._seed = source, seed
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
        """Its inputs are the `known` values that it reads. None has a shape, which could be stale."""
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
            self._make_repeatable(node, graph.node[-1])
        for value in results(nodes):
            graph.output.add(name=value.name, type=without_shape(self.declared.get(value.name)))
        if any(node.function or node.subgraphs for node in nodes):
            piece.functions.extend(self._source.proto.functions)
        return piece

    def _make_repeatable(self, node: Node, proto: NodeProto) -> None:
        """A value that is looked at later is worked out again, and must be the same."""
        if node.op_type in _RANDOM and not node.domain and not node.attribute("seed"):
            seed = (self._seed * 7919 + node.index + 1) % _WHOLE_FLOATS
            proto.attribute.append(helper.make_attribute("seed", float(seed)))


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
