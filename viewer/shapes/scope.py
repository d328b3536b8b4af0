"""The quick pass's types for one main graph, training graph or function call, including its subgraphs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from viewer.formats.onnx import Source
from viewer.ir import Graph, Value, ValueType
from viewer.ir.constants import constant_tensor
from viewer.shapes.calls import Arguments
from viewer.shapes.engine import OnnxInference
from viewer.shapes.merge import contradicts, loosen, refine, tensor_type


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

        def run() -> OnnxInference:
            inputs = {value: known for value, known in self._declared.items() if value.is_input}
            return OnnxInference(source, top, {**inputs, **given}, arguments)

        self._inferred = run()
        while self._loosen_carried(graphs):
            self._inferred = run()
        self.conflicts = [
            value
            for value, declared in self._declared.items()
            if contradicts(declared, self._inferred.of(value))
        ]
        """The values whose declared type does not fit the inputs."""
        for value, declared in self._declared.items():
            if not value.is_input:
                self._declared[value] = replace(declared, shape=None, dim_denotations=())

    @property
    def problem(self) -> str:
        return self._inferred.problem

    def of(self, value: Value) -> ValueType | None:
        try:
            return self._types[value]
        except KeyError:
            found = self._types[value] = self._work_out(value)
            return found

    def _work_out(self, value: Value) -> ValueType | None:
        if value in self._declared:
            return self._merged(value)
        if value.initializer is not None:
            return tensor_type(value.initializer)
        if (constant := self.arguments.constants.get(value)) is not None:
            return tensor_type(constant)
        return self._inferred.of(value)

    def _merged(self, value: Value) -> ValueType:
        declared, inferred = self._declared[value], self._inferred.of(value)
        return (inferred if contradicts(declared, inferred) else refine(declared, inferred)) or declared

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
