"""Types from onnx's own inference."""

from __future__ import annotations

from collections.abc import Mapping

from google.protobuf.message import Error as ProtobufError
from onnx import GraphProto, ModelProto, TypeProto, checker, shape_inference

from viewer.formats.onnx import Source
from viewer.formats.onnx.types import TypeReader
from viewer.ir import Graph, Value, ValueType
from viewer.shapes.calls import Arguments
from viewer.shapes.growth import may_grow_huge
from viewer.shapes.present import Presentation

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


class Inferred:
    """One run of the inference. A type is converted only when it is asked for."""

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
            presentation = Presentation(source, top, stated, arguments)
            self._renamed = presentation.renamed
            result = _run(presentation.model, with_data=not may_grow_huge(top))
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
