"""The types in one main graph, training graph or call, and in the graphs nested there."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from viewer.analysis.shapes.calls import Arguments, constant_tensor
from viewer.analysis.shapes.engine import Inferred
from viewer.analysis.shapes.merge import contradicts, loosen, refine, tensor_type
from viewer.model import Graph, Value, ValueType
from viewer.reader import Source


class ScopeTypes:
    """Declared types are checked before they are used.

    The first run sees only the inputs' types. A declared type that it contradicts is dropped, with
    the declared shapes that follow from it. If the others add anything, a second run builds on them.
    """

    def __init__(
        self,
        source: Source,
        top: Graph,
        given: Mapping[Value, ValueType],
        arguments: Arguments | None = None,
    ) -> None:
        """`given` has the types of a function's inputs at a call, or of a graph's captures."""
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
            if (default := constant_tensor(value)) is not None:
                stored = tensor_type(default)
                if not contradicts(value.declared, stored):
                    self._declared[value] = refine(value.declared, stored) or stored

        def first_run() -> Inferred:
            inputs = {value: known for value, known in self._declared.items() if value.is_input}
            return Inferred(source, top, {**inputs, **given}, arguments)

        self._inferred = first_run()
        while self._loosen_carried(graphs):
            self._inferred = first_run()
        self.conflicts = [
            value
            for value, declared in self._declared.items()
            if contradicts(declared, self._inferred.of(value))
        ]
        """The values whose declared type does not fit the inputs."""
        self._distrust(self.conflicts)
        if any(map(self._adds_knowledge, self._declared)):
            stated = {value: self._merged(value) for value in self._declared}
            second = Inferred(source, top, {**stated, **given}, arguments)
            self._inferred = self._inferred if second.problem else second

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

    def _adds_knowledge(self, value: Value) -> bool:
        if value.is_input or not (value.uses or value.graph.parent):
            return False
        inferred = self._inferred.of(value)
        return refine(inferred, self._declared[value]) != inferred

    def _loosen_carried(self, graphs: Iterable[Graph]) -> bool:
        """A Loop's carried value that changes size has no one size, whatever its body declares."""
        loosened = {}
        for body in graphs:
            if body.parent is None or body.parent.op_type != "Loop" or body.parent.domain:
                continue
            for before, after in zip(body.inputs[2:], body.outputs[1:], strict=False):
                first, later = self._declared.get(before), self._inferred.of(after)
                if first is not None and later is not None and (loose := loosen(first, later)) != first:
                    loosened[before] = loose
        self._distrust(loosened)
        self._declared.update(loosened)
        return bool(loosened)

    def _distrust(self, conflicts: Iterable[Value]) -> None:
        stale = list(conflicts)
        seen = set(stale)
        for value in stale:
            self._declared.pop(value, None)
        for value in stale:
            if (declared := self._declared.get(value)) is not None:
                self._declared[value] = replace(declared, shape=None, dim_denotations=())
            following = [output for use in value.uses for output in use.node.outputs]
            if value.graph.parent is not None and value in value.graph.outputs:
                following += value.graph.parent.outputs
            for output in following:
                if output is not None and output not in seen:
                    seen.add(output)
                    stale.append(output)
