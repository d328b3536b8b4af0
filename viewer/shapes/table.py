"""Look up a value's type. Those inside a function are worked out for each call, when asked for."""

from __future__ import annotations

from functools import cached_property
from typing import Literal

from viewer.formats.onnx import Source
from viewer.ir import Calls, Dim, Graph, Value, ValueType
from viewer.ir.collector import collector_paused
from viewer.shapes.calls import Arguments, call_arguments
from viewer.shapes.contents import Contents
from viewer.shapes.frame import Failure, Since
from viewer.shapes.scope import ScopeTypes

Origin = Literal["declared", "inferred", "from the run"]


class Shapes:
    is_refined = False

    def __init__(self, source: Source) -> None:
        self._source = source
        self._tops = {graph: graph.top for graph in source.model.graphs}
        self._main_graph = source.model.main
        self._scopes: dict[tuple[Graph, Calls], ScopeTypes] = {}
        self._contents: dict[ScopeTypes, Contents] = {}

    @cached_property
    def _main(self) -> ScopeTypes:
        return ScopeTypes(self._source, self._main_graph, {})

    def prepared(self) -> Shapes:
        """Work the main graph out now, rather than at the first question."""
        self._scope(self._main_graph, ())
        return self

    @property
    def problem(self) -> str:
        """Why only declared types are known in the main graph; empty when inference ran."""
        return self._main.problem

    @property
    def conflicts(self) -> list[Value]:
        """The values, outside functions, whose declared type does not fit the inputs."""
        return self._main.conflicts

    @property
    def failures(self) -> list[Failure]:
        """The nodes whose operands do not fit. Only refined shapes tell."""
        return []

    def unknown_since(self, value: Value, calls: Calls = ()) -> Since | None:
        """Where a size that this value lacks stopped being known. Only refined shapes tell."""
        return None

    def conditions(self, value: Value, calls: Calls = ()) -> list[str]:
        """What must be true of the sizes for its shape to hold. Only refined shapes tell."""
        return []

    def runs(self, body: Graph, calls: Calls = ()) -> Dim:
        """How often a nested graph runs when its node does. Only refined shapes tell."""
        return None

    def call_identity(self, calls: Calls) -> int | None:
        """The same for calls whose bodies have the same shapes. None for one that was not followed."""
        return None

    def tensor_key(self, value: Value, calls: Calls = ()) -> str:
        """What opens a computed value in the tensor view. Only the shapes of a run tell."""
        return ""

    def snapshot(self) -> bytes:
        """What `restore_shapes` needs to give the same answers in another process."""
        return b""

    def of(self, value: Value, calls: Calls = ()) -> ValueType | None:
        return self._scope(value.graph, calls).of(value)

    def of_flow(self, ends: list[Value], calls: Calls = ()) -> list[ValueType | None]:
        """The types of what a group takes and, last, gives. They are always of one model."""
        return [self.of(end, calls) for end in ends]

    def versions(self, value: Value, calls: Calls = ()) -> dict[str, ValueType | None]:
        """The types on a value's edges, by what to call them. Only a drawing of two models has several."""
        return {"": self.of(value, calls)}

    def origin(self, value: Value, calls: Calls = ()) -> Origin | None:
        """ "declared" when the file itself says all that is known."""
        known = self.of(value, calls)
        if known is None:
            return None
        return "declared" if value.initializer or known == value.declared else "inferred"

    def contents(self, value: Value, calls: Calls = ()) -> tuple[Dim, ...] | None:
        """The elements of a small integer scalar or vector, such as a computed shape."""
        scope = self._scope(value.graph, calls)
        if scope not in self._contents:
            self._contents[scope] = Contents(scope)
        return self._contents[scope].of(value)

    def _calls_into(self, graph: Graph, calls: Calls) -> Calls:
        while calls and calls[-1].function is not self._tops[graph]:
            calls = calls[:-1]
        return calls

    def _scope(self, graph: Graph, calls: Calls) -> ScopeTypes:
        top = self._tops[graph]
        if top is self._main_graph:
            return self._main
        calls = self._calls_into(graph, calls)
        if (top, calls) not in self._scopes:
            with collector_paused():
                self._scopes[top, calls] = self._infer(top, calls)
        return self._scopes[top, calls]

    def _infer(self, top: Graph, calls: Calls) -> ScopeTypes:
        arguments: Arguments | None = None
        bound: list[tuple[Value, Value | None]] = [(value, value) for value in top.captures]
        if calls:
            call = calls[-1]
            outer = self._scope(call.graph, calls[:-1]).arguments if calls[:-1] else Arguments()
            arguments = call_arguments(self._source, call, top, outer)
            bound = list(zip(top.inputs, call.inputs, strict=False))
        given = {
            formal: known
            for formal, actual in bound
            if actual is not None and (known := self.of(actual, calls[:-1])) is not None
        }
        return ScopeTypes(self._source, top, given, arguments)
