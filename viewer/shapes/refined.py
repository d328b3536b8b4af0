"""The results of the walk.

They refer to nodes and values by index, so another process can load them.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from viewer.formats.onnx import Source
from viewer.ir import CallStack, Dim, Graph, Value, ValueType
from viewer.shapes.conditions import Conditions, by_value, combined
from viewer.shapes.symbols import Symbol, SymbolReason, words_in
from viewer.shapes.table import Failure, Origin, Reason, Shapes, UnknownSince


class Cause(NamedTuple):
    path: tuple[int, ...]
    """The indexes of the calls below this frame, then of the node. Empty if an input is the cause."""
    reason: Reason
    slot: int = 0
    """The position of the input that is the cause, if `path` is empty."""


class Arising(NamedTuple):
    """A `Symbol`, with indexes in place of its value and calls."""

    name: str
    reason: SymbolReason
    value: int
    axis: int
    calls: tuple[int, ...] = ()


@dataclass(slots=True)
class Frame:
    """The results for the main graph or for one function call, including its subgraphs."""

    types: dict[int, ValueType | None] = field(default_factory=dict)
    contents: dict[int, tuple[Dim, ...]] = field(default_factory=dict)
    causes: dict[int, Cause] = field(default_factory=dict)
    conflicts: list[int] = field(default_factory=list)
    failures: list[tuple[tuple[int, ...], str]] = field(default_factory=list)
    callees: dict[int, Frame] = field(default_factory=dict)
    conditions: dict[int, Conditions] = field(default_factory=dict)
    """For each node, the conditions that its output formulas assume, including those of its bodies."""
    runs: dict[int, Dim] = field(default_factory=dict)
    """For each subgraph, how many times it runs in one run of its node."""
    symbols: list[Arising] = field(default_factory=list)
    """The generated symbols of the whole model. Only the main graph's frame has them."""


class RefinedShapes(Shapes):
    """Refined shapes. onnx's inference covers what the walk did not reach, such as an uncalled function."""

    is_refined = True

    def __init__(self, source: Source, main: Frame) -> None:
        super().__init__(source)
        self._frame = main
        self._conditions: dict[int, dict[Value, Conditions]] = {}

    @property
    def conflicts(self) -> list[Value]:
        return [self._source.model.values[index] for index in self._frame.conflicts]

    @property
    def failures(self) -> list[Failure]:
        paths = [(self._nodes(path), message) for path, message in self._frame.failures]
        return [Failure(nodes[-1], nodes[:-1], message) for nodes, message in paths]

    @property
    def symbols(self) -> dict[str, Symbol]:
        return self._symbols

    @cached_property
    def _symbols(self) -> dict[str, Symbol]:
        values = self._source.model.values
        return {
            each.name: Symbol(each.name, each.reason, values[each.value], each.axis, self._nodes(each.calls))
            for each in self._frame.symbols
        }

    def without_symbols(self) -> Shapes:
        return self._without_symbols if self.symbols else self

    @cached_property
    def _without_symbols(self) -> Shapes:
        return _WithoutSymbols(self._source, self._frame)

    def of(self, value: Value, calls: CallStack = ()) -> ValueType | None:
        frame = self._frame_of(value.graph, calls)
        return super().of(value, calls) if frame is None else frame.types.get(value.index)

    def origin(self, value: Value, calls: CallStack = ()) -> Origin | None:
        """Count an input dim such as `unk__6` as declared, although `value.declared` leaves the name out."""
        is_own = value.is_input and value.graph is self._main_graph
        known = self.of(value, calls)
        if is_own and known and value.declared and known.shape and value.declared.shape:
            pairs = zip(known.shape, value.declared.shape, strict=False)
            if all(a == b or a in self.symbols or (b is None and isinstance(a, str)) for a, b in pairs):
                return "declared"
        return super().origin(value, calls)

    def contents(self, value: Value, calls: CallStack = ()) -> tuple[Dim, ...] | None:
        frame = self._frame_of(value.graph, calls)
        return super().contents(value, calls) if frame is None else frame.contents.get(value.index)

    def unknown_since(self, value: Value, calls: CallStack = ()) -> UnknownSince | None:
        known = self.of(value, calls)
        if known is not None and known.shape is not None and None not in known.shape:
            symbols = (self.symbols.get(word) for dim in known.shape for word in words_in(dim))
            first = next((each for each in symbols if each and not each.is_settable), None)
            return first and UnknownSince(first.node, first.calls, "data")
        return self._since(value, calls)

    def conditions(self, value: Value, calls: CallStack = ()) -> list[str]:
        calls = self._calls_into(value.graph, calls)
        parts = [self._in_frame(value, calls)]
        for depth, call in enumerate(calls):
            parts += [self._in_frame(given, calls[:depth]) for given in call.inputs if given]
        return [each.text for each in combined(parts)] if any(parts) else []

    def runs(self, body: Graph, calls: CallStack = ()) -> Dim:
        frame = self._frame_of(body, calls)
        return None if frame is None else frame.runs.get(body.index)

    def call_identity(self, calls: CallStack) -> int | None:
        function = calls[-1].function
        frame = self._frame_of(function, calls) if function else None
        return None if frame is None else id(frame)

    def for_copy(self, source: Source) -> RefinedShapes:
        """Return the same shapes for a model that was built from an equal protobuf."""
        return RefinedShapes(source, self._frame)

    def snapshot(self) -> bytes:
        import pickle

        return pickle.dumps(self._frame, pickle.HIGHEST_PROTOCOL)

    def _in_frame(self, value: Value, calls: CallStack) -> Conditions:
        frame = self._frame_of(value.graph, calls)
        if frame is None or not frame.conditions:
            return ()
        if id(frame) not in self._conditions:
            self._conditions[id(frame)] = by_value(self._tops[value.graph], frame.conditions)
        return self._conditions[id(frame)].get(value, ())

    def _since(self, value: Value, calls: CallStack) -> UnknownSince | None:
        calls = self._calls_into(value.graph, calls)
        frame = self._frame_of(value.graph, calls)
        cause = None if frame is None else frame.causes.get(value.index)
        if cause is None:
            return None
        if cause.path:
            nodes = self._nodes(cause.path)
            return UnknownSince(nodes[-1], calls + nodes[:-1], cause.reason)
        if not calls:
            return UnknownSince(None, (), "input")
        given = calls[-1].inputs[cause.slot : cause.slot + 1]
        return self._since(given[0], calls[:-1]) if given and given[0] else None

    def _nodes(self, path: tuple[int, ...]) -> CallStack:
        return tuple(self._source.model.nodes[index] for index in path)

    def _frame_of(self, graph: Graph, calls: CallStack) -> Frame | None:
        if self._tops[graph] is self._main_graph:
            return self._frame
        calls = self._calls_into(graph, calls)
        frame = self._frame if calls else None
        for call in calls:
            frame = frame and frame.callees.get(call.index)
        return frame


class _WithoutSymbols(RefinedShapes):
    """Refined shapes in which a dim with a generated symbol is unknown."""

    @property
    def symbols(self) -> dict[str, Symbol]:
        return {}

    def of(self, value: Value, calls: CallStack = ()) -> ValueType | None:
        return self._hidden(super().of(value, calls))

    def contents(self, value: Value, calls: CallStack = ()) -> tuple[Dim, ...] | None:
        held = super().contents(value, calls)
        dims = held and self._dims(held)
        return None if dims and set(dims) == {None} else dims

    def _hidden(self, known: ValueType | None) -> ValueType | None:
        if known is None:
            return None
        return replace(
            known, shape=known.shape and self._dims(known.shape), element=self._hidden(known.element)
        )

    def _dims(self, dims: tuple[Dim, ...]) -> tuple[Dim, ...]:
        return tuple(dim if self._symbols.keys().isdisjoint(words_in(dim)) else None for dim in dims)
