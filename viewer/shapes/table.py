"""Look up a value's type. Types inside a function are inferred for each call, on first use."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from viewer.formats.onnx import Source
from viewer.ir import CallStack, Dim, Graph, Node, Value, ValueType
from viewer.ir.collector import collector_paused
from viewer.shapes.merge import tensor_type
from viewer.shapes.symbols import Symbol

if TYPE_CHECKING:
    from viewer.shapes.contents import Contents
    from viewer.shapes.scope import ScopeTypes

Origin = Literal["declared", "inferred", "from the run"]
Reason = Literal["data", "operator", "failure", "input"]


class UnknownSince(NamedTuple):
    """The node at which a size became unknown, and the reason."""

    node: Node | None
    """None when the reason is "input": the model's input does not give the size."""
    calls: CallStack
    reason: Reason


class Failure(NamedTuple):
    """A node whose operands do not fit."""

    node: Node
    calls: CallStack
    message: str


class Shapes:
    is_refined = False

    def __init__(self, source: Source) -> None:
        self._source = source
        self._tops = {graph: graph.top for graph in source.model.graphs}
        self._main_graph = source.model.main
        self._scopes: dict[tuple[Graph, CallStack], ScopeTypes] = {}
        self._contents: dict[ScopeTypes, Contents] = {}

    @cached_property
    def _main(self) -> ScopeTypes:
        with collector_paused():
            return self._infer(self._main_graph, ())

    @property
    def conflicts(self) -> list[Value]:
        """List the values, outside functions, whose declared type contradicts the inferred type."""
        return self._main.conflicts

    @property
    def failures(self) -> list[Failure]:
        """List the nodes whose operands do not fit. Only refined shapes have any."""
        return []

    @property
    def symbols(self) -> dict[str, Symbol]:
        """Return the generated symbols by name, those of the inputs first. Only refined shapes have any."""
        return {}

    def without_symbols(self) -> Shapes:
        """Return these shapes with each dim that has a generated symbol unknown.

        A generated symbol means nothing in another file, so use these to write or compare types.
        """
        return self

    def unknown_since(self, value: Value, calls: CallStack = ()) -> UnknownSince | None:
        """Find where an unknown size of this value originates. Only refined shapes know this."""
        return None

    def conditions(self, value: Value, calls: CallStack = ()) -> list[str]:
        """List the conditions on sizes under which a value's shape is right. Only refined shapes have any."""
        return []

    def runs(self, body: Graph, calls: CallStack = ()) -> Dim:
        """Return how many times a subgraph runs in one run of its node. Only refined shapes know this."""
        return None

    def call_identity(self, calls: CallStack) -> int | None:
        """Return an id shared by calls whose bodies have the same shapes, or None for a call not followed."""
        return None

    def tensor_key(self, value: Value, calls: CallStack = ()) -> str:
        """Return the key that opens a computed value in the tensor view. Only a run's shapes have one."""
        return ""

    def snapshot(self) -> bytes:
        """Serialise the inferred shapes, so that `restore_shapes` can load them in another process."""
        return b""

    def of(self, value: Value, calls: CallStack = ()) -> ValueType | None:
        return self._scope(value.graph, calls).of(value)

    def of_flow(self, ends: list[Value], calls: CallStack = ()) -> list[ValueType | None]:
        """Return the types of a group's inputs and, last, its output.

        In a comparison, all are from one model.
        """
        return [self.of(end, calls) for end in ends]

    def versions(self, value: Value, calls: CallStack = ()) -> dict[str, ValueType | None]:
        """Return a value's types by edge label. Only a comparison of two models has more than one."""
        return {"": self.of(value, calls)}

    def origin(self, value: Value, calls: CallStack = ()) -> Origin | None:
        """Tell where a value's type comes from. It is "declared" if inference adds nothing to the file."""
        known = self.of(value, calls)
        if known is None:
            return None
        return "declared" if value.initializer or known == value.declared else "inferred"

    def contents(self, value: Value, calls: CallStack = ()) -> tuple[Dim, ...] | None:
        """Return the elements of a small integer scalar or vector, such as a computed shape."""
        from viewer.shapes.contents import Contents

        scope = self._scope(value.graph, calls)
        if scope not in self._contents:
            self._contents[scope] = Contents(scope)
        return self._contents[scope].of(value)

    def _calls_into(self, graph: Graph, calls: CallStack) -> CallStack:
        while calls and calls[-1].function is not self._tops[graph]:
            calls = calls[:-1]
        return calls

    def _scope(self, graph: Graph, calls: CallStack) -> ScopeTypes:
        top = self._tops[graph]
        if top is self._main_graph:
            return self._main
        calls = self._calls_into(graph, calls)
        if (top, calls) not in self._scopes:
            with collector_paused():
                self._scopes[top, calls] = self._infer(top, calls)
        return self._scopes[top, calls]

    def _infer(self, top: Graph, calls: CallStack) -> ScopeTypes:
        from viewer.shapes.calls import Arguments, call_arguments
        from viewer.shapes.scope import ScopeTypes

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


class DeclaredShapes(Shapes):
    """The types that the file stores, for a format without shape inference."""

    def __init__(self) -> None:
        pass

    @property
    def conflicts(self) -> list[Value]:
        return []

    def of(self, value: Value, calls: CallStack = ()) -> ValueType | None:
        return tensor_type(value.initializer) if value.initializer and not value.is_input else value.declared

    def contents(self, value: Value, calls: CallStack = ()) -> None:
        return None
