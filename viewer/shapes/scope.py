"""Run onnx's inference on a main graph, training graph or function call, with subgraphs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from google.protobuf.message import Error as ProtobufError
from onnx import GraphProto, ModelProto, TypeProto, checker, shape_inference

from viewer.formats.onnx import Source
from viewer.formats.onnx.types import TypeReader
from viewer.ir import Graph, Value, ValueType
from viewer.ir.constants import constant_tensor
from viewer.ir.expansion import DEEPEST_CALL
from viewer.shapes.calls import Arguments
from viewer.shapes.merge import contradicts, loosen, refine, tensor_type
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


class ScopeTypes:
    """The types in one scope, inferred from the types of its inputs alone.

    From other declarations only the element type is used, and only if inference finds none. This pass cannot
    tell a valid declared shape from one that was recorded at a single input size. The walk can.
    """

    def __init__(
        self,
        source: Source,
        top: Graph,
        given: Mapping[Value, ValueType],
        arguments: Arguments | None = None,
    ) -> None:
        """Infer the types.

        `given` has the types of a function's inputs in a call, or of a graph's captures.
        """
        self.arguments = arguments or Arguments()
        self._types: dict[Value, ValueType | None] = {}
        graphs = top.with_nested()
        self._declared = {
            value: value.declared
            for graph in graphs
            for value in graph.values
            if value.declared is not None and (value.is_input or value.initializer is None)
        }
        for value in top.inputs:
            if (default := constant_tensor(value, defaults="fixed_shape")) is not None:
                stored = tensor_type(default)
                if not contradicts(value.declared, stored):
                    self._declared[value] = refine(value.declared, stored) or stored

        while True:
            inputs = {value: known for value, known in self._declared.items() if value.is_input}
            self._inferred = OnnxInference(source, top, {**inputs, **given}, arguments)
            if not self._loosen_carried(graphs):
                break
        self.conflicts = [
            value
            for value, declared in self._declared.items()
            if contradicts(declared, self._inferred.of(value))
        ]
        """The values whose declared type does not fit the inputs."""
        for value, declared in self._declared.items():
            if not value.is_input:
                self._declared[value] = replace(declared, shape=None, dim_denotations=())

    def of(self, value: Value) -> ValueType | None:
        if value not in self._types:
            self._types[value] = self._work_out(value)
        return self._types[value]

    def _work_out(self, value: Value) -> ValueType | None:
        if value in self._declared:
            declared, inferred = self._declared[value], self._inferred.of(value)
            return inferred if contradicts(declared, inferred) else refine(declared, inferred)
        if value.initializer is not None:
            return tensor_type(value.initializer)
        if (constant := self.arguments.constants.get(value)) is not None:
            return tensor_type(constant)
        return self._inferred.of(value)

    def _loosen_carried(self, graphs: Iterable[Graph]) -> bool:
        """Make a loop-carried dim unknown if it changes between iterations. Return whether any did."""
        loosened = {}
        for body in graphs:
            if body.parent is None or body.parent.op_type != "Loop" or body.parent.domain:
                continue
            for before, after in zip(body.inputs[2:], body.outputs[1:], strict=False):
                first, later = self._declared.get(before), self._inferred.of(after)
                if first is not None and later is not None and (loose := loosen(first, later)) != first:
                    loosened[before] = loose
        self._declared.update(loosened)
        return bool(loosened)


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
        try:
            rewritten = InferenceModel(source, top, stated, arguments)
            self._renamed = rewritten.renamed
            result = _run(rewritten.model, with_data=not _may_grow_huge(top))
        except _FAILURES:
            return  # Only the declared types remain.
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
