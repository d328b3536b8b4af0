"""The walk infers each value's type and, if it is small, its elements.

This file starts it, and holds its budgets, caches and symbols. `walk_scope.py` visits the nodes.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from viewer.formats.onnx import Source
from viewer.ir import Dim, Graph, Model, Node, Tensor, Value, ValueType
from viewer.ir.sizes import Sizes
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.shapes.facts import (
    Fact,
    from_type,
    to_type,
)
from viewer.shapes.inputs import Inputs, overwritten_constants, stored_fact
from viewer.shapes.notation import written
from viewer.shapes.operators import Bound, InferenceResult, Operators
from viewer.shapes.refined import Arising, Frame
from viewer.shapes.symbols import DATA_PREFIX, unused_names
from viewer.shapes.walk_scope import Scope

_DEEPEST = 100
"""The deepest nesting of calls and subgraphs together. It keeps recursion within Python's limit."""
_SPARE_STEPS, _STEPS_PER_NODE = 30_000, 20
"""Calls and nested Loops can multiply the work without bound. Past this budget, results are unknown."""


class Walk:
    """The state that all scopes of one model share."""

    def __init__(self, source: Source, sizes: Sizes) -> None:
        self.source = source
        self.inputs = Inputs(source, sizes)
        self.operators = Operators(source)
        self.overwritten = overwritten_constants(source)
        spare = min(_SPARE_STEPS, 6 * source.model.room_for_calls)
        self.steps_left = spare + _STEPS_PER_NODE * len(source.model.nodes)
        self.trial_steps_left = 2_000 + 4 * len(source.model.nodes)
        self.is_trial = False
        self.is_repeated = False
        """Whether the walk is in a body that may run many times, where a new size has no single value."""
        self.symbols = [Arising(s.name, s.reason, s.value.index, s.axis) for s in self.inputs.generated]
        self.names = unused_names(source.model, DATA_PREFIX)
        self.open_sizes = 0
        """How many times a size was found that is new, or would be with other operands."""
        self.open_graphs: list[Graph] = []
        self.calls: dict[tuple[Any, ...], tuple[Frame, InferenceResult]] = {}
        self._shown: dict[Fact, tuple[ValueType | None, tuple[Dim, ...] | None]] = {}
        self._stored: dict[Fact, Fact] = {}
        self._declared: dict[ValueType, Fact] = {}
        self.visits: dict[tuple[Scope, Node], tuple[Any, Bound, InferenceResult]] | None = None
        """If set, it receives each plain node's last operands, its caller's attributes and its result."""

    def main_frame(self) -> Frame:
        main = self.source.model.main
        scope = Scope(self, {})
        scope.stale.update(_made_dynamic(self.source.model))
        scope.run(main, [self.inputs.fact(value) for value in main.inputs])
        frame = scope.frame()
        frame.symbols = [
            each for each in self.symbols if not isinstance(self.inputs.symbols.get(each.name), int)
        ]
        return frame

    @contextmanager
    def repeating(self, is_repeated: bool = True) -> Iterator[None]:
        before, self.is_repeated = self.is_repeated, self.is_repeated or is_repeated
        try:
            yield
        finally:
            self.is_repeated = before

    def can_enter(self, graph: Graph) -> bool:
        return self.steps_left > 0 and len(self.open_graphs) < _DEEPEST and graph not in self.open_graphs

    def stored(self, tensor: Tensor) -> Fact:
        """Return a tensor's fact. Equal tensors share one, so that the nodes that read them look alike."""
        fact = stored_fact(self.source, tensor)
        return self._stored.setdefault(fact, fact)

    def declared(self, known: ValueType) -> Fact:
        if (fact := self._declared.get(known)) is None:
            fact = self._declared[known] = from_type(known, self.inputs.size_named)
        return fact

    def shown(self, fact: Fact) -> tuple[ValueType | None, tuple[Dim, ...] | None]:
        """Convert a fact to a type and, for a small integer scalar or vector, to its elements."""
        if (found := self._shown.get(fact)) is None:
            contents = None
            if fact.elements is not None and fact.dtype in ("int64", "int32") and len(fact.shape or ()) <= 1:
                dims = tuple(map(written, fact.elements))
                contents = dims if len(dims) <= FEW_ELEMENTS and set(dims) != {None} else None
            found = self._shown[fact] = to_type(fact), contents
        return found


def _made_dynamic(model: Model) -> list[Value]:
    """List the dynamic inputs if all declared node outputs are static, and so were recorded at one size."""
    main = model.main
    sized = [v for v in model.values if v.declared and (v.declared.shape is not None or v.declared.element)]
    if all(value.is_input and value.graph is main for value in sized):
        return []  # There is no declaration to distrust.
    varying = [value for value in sized if value.graph is main and _varies(value)]
    return [] if any(value.producer for value in varying) else varying


def _varies(value: Value) -> bool:
    return value.declared is not None and not all(isinstance(dim, int) for dim in value.declared.shape or ())
