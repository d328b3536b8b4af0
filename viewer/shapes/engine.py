"""Run onnx's own shape inference, for the quick pass."""

from __future__ import annotations

from collections.abc import Mapping

from google.protobuf.message import Error as ProtobufError
from onnx import GraphProto, ModelProto, TypeProto, checker, shape_inference

from viewer.formats.onnx import Source
from viewer.formats.onnx.types import TypeReader
from viewer.ir import Graph, Value, ValueType
from viewer.ir.expansion import DEEPEST_CALL
from viewer.shapes.calls import Arguments
from viewer.shapes.present import InferenceModel

_FAILURES = (
    shape_inference.InferenceError,
    checker.ValidationError,
    ProtobufError,
    ValueError,
    RuntimeError,
    IndexError,
    OverflowError,
    MemoryError,
)
_CARRYING = frozenset(
    {"Add", "Cast", "Concat", "Gather", "Identity", "Mul", "Slice", "Squeeze", "Sub", "Unsqueeze"}
)
_MOST_GROWTH = 4096


class OnnxInference:
    """The result of one run of onnx's inference. Each type is converted only when it is requested."""

    def __init__(
        self,
        source: Source,
        top: Graph,
        stated: Mapping[Value, ValueType],
        arguments: Arguments | None,
    ) -> None:
        self._protos: dict[str, TypeProto] = {}
        self._reader = TypeReader()
        self._renamed: Mapping[Value, str] = {}
        self.problem = ""
        """Why the inference gave nothing, if it failed."""
        try:
            rewritten = InferenceModel(source, top, stated, arguments)
            self._renamed = rewritten.renamed
            result = _run(rewritten.model, with_data=not _may_grow_huge(top))
        except _FAILURES as error:
            self.problem = str(error) or type(error).__name__
        else:
            self._collect(result.graph, nested=len(top.with_nested()) > 1)

    def of(self, value: Value) -> ValueType | None:
        proto = self._protos.get(self._renamed.get(value, value.name))
        return None if proto is None else self._reader.read(proto)

    def _collect(self, graph: GraphProto, *, nested: bool) -> None:
        for infos in (graph.value_info, graph.output, graph.input):
            self._protos.update({info.name: info.type for info in infos[:]})
        if nested:
            for node in graph.node:
                for attribute in node.attribute:
                    if attribute.HasField("g"):
                        self._collect(attribute.g, nested=True)


def _run(model: ModelProto, *, with_data: bool) -> ModelProto:
    data = model.SerializeToString()
    try:
        return shape_inference.infer_shapes(data, data_prop=with_data)
    except _FAILURES:
        # An error in data propagation stops the whole run, even when it is not strict.
        return shape_inference.infer_shapes(data)


def _may_grow_huge(top: Graph) -> bool:
    """Tell whether nested Concats could make a shape vector thousands of times as long.

    onnx's data propagation has no limit on that length, so it must then be turned off.
    """
    factors: dict[Graph, int] = {}
    growth: dict[Value | None, int] = {}

    def is_huge(graph: Graph, depth: int) -> bool:
        factors[graph] = 1
        for node in (node for body in graph.with_nested() for node in body.sorted_nodes):
            if (callee := node.function) is not None:
                if callee not in factors and depth < DEEPEST_CALL and is_huge(callee, depth + 1):
                    return True
                grown = factors.get(callee, 1) * max([1, *(growth.get(value, 1) for value in node.inputs)])
            elif node.op_type == "Concat":
                grown = sum([growth.get(value, 1) for value in node.inputs])
            elif node.op_type in _CARRYING and not growth.keys().isdisjoint(node.inputs):
                grown = max([growth.get(value, 1) for value in node.inputs])
            else:
                continue
            if grown > _MOST_GROWTH + len(node.inputs):
                return True
            growth.update(dict.fromkeys(filter(None, node.outputs), grown))
        factors[graph] = max([1, *(growth.get(value, 1) for value in graph.outputs)])
        return False

    return is_huge(top, 0)
