"""The walk through the main graph or one function call: infer each node, and enter its bodies."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from viewer.ir import Dim, Graph, Node, Value, ValueType
from viewer.shapes.conditions import Conditions, combined
from viewer.shapes.control import CONTROL_FLOW, Operands
from viewer.shapes.facts import (
    NOTHING,
    Fact,
    clashes,
    filled,
    forget_since,
    from_type,
    has_unknown_size,
    is_frozen,
)
from viewer.shapes.formula import Size, data_symbol, newest, next_serial, unknown
from viewer.shapes.new_sizes import ONE_NEW_SIZE, depends_on_data, size_key
from viewer.shapes.notation import written
from viewer.shapes.operators import Bound, InferenceResult, signature
from viewer.shapes.refined import Arising, Cause, Frame
from viewer.shapes.symbols import SymbolReason

if TYPE_CHECKING:
    from viewer.shapes.walk import Walk

_MOST_FAILURES = 1000
_FACTS_PER_STEP = 64
"""Copying this many facts for a trial costs about as much as inferring a node."""


class Scope:
    """The state of the walk in the main graph or in one function call."""

    def __init__(self, walk: Walk, arguments: Bound, caller: tuple[Scope, Node] | None = None) -> None:
        self.walk = walk
        self.caller = caller
        self.is_dead = False
        """Whether the walk is in a branch that no run takes."""
        self.opset: Callable[[Node], int] = walk.operators.opset
        self.can_enter: Callable[[Graph], bool] = walk.can_enter
        self.facts: dict[Value, Fact | None] = {}
        """None for a function's input that the call leaves out."""
        self.causes: dict[Value, Cause] = {}
        self.failures: list[tuple[tuple[int, ...], str]] = []
        self.conflicts: list[Value] = []
        self.stale: set[Value] = set()
        """The values at or downstream of a wrong declaration. Their declared sizes are not trusted."""
        self.runs: dict[Graph, Size | None] = {}
        self._arguments = arguments
        self._callees: dict[int, Frame] = {}
        self._conditions: dict[int, Conditions] = {}
        self._calls: tuple[int, ...] = (*caller[0]._calls, caller[1].index) if caller else ()
        self._new_sizes: dict[Hashable, Size] = {}

    def run(self, graph: Graph, given: Sequence[Fact | None], cause: Cause | None = None) -> list[Fact]:
        """Infer a graph from the facts of its inputs, and return its outputs.

        `cause` explains unknown input sizes.
        """
        walk, facts = self.walk, self.facts
        walk.steps_left -= len(graph.nodes) + 1
        for value in graph.values:
            if value.initializer is not None and not value.is_input:
                facts[value] = walk.stored(value.initializer)
        for slot, value in enumerate(graph.inputs):
            fact = given[slot] if slot < len(given) else NOTHING
            if fact is None:
                facts[value] = None
            else:
                self._settle(value, fact, cause or Cause((), "input", slot))
        walk.open_graphs.append(graph)
        with walk.repeating(graph.parent is not None and not _is_if(graph.parent)):
            self._visit_all(graph.sorted_nodes)
        walk.open_graphs.pop()
        return [facts.get(value) or NOTHING for value in graph.outputs]

    def forget(self, graph: Graph) -> None:
        """Drop the results of an earlier pass over a subgraph."""
        for nested in graph.with_nested():
            self.walk.steps_left -= 1
            self.runs.pop(nested, None)
            for value in nested.values:
                self.facts.pop(value, None)
            for node in nested.nodes:
                self._callees.pop(node.index, None)

    def setting(self, node: Node, name: str, default: Any = None) -> Any:
        found = self.walk.operators.bound(node, self._arguments).get(name)
        return default if found is None else found[0].value

    def signature(self, node: Node) -> Hashable:
        return signature(self.walk.operators.bound(node, self._arguments))

    def new_size(self, key: Hashable, reason: SymbolReason, value: Value | None, axis: int) -> Size | None:
        """Return the symbol for a size that arises at an axis of a value. Equal keys get the same symbol."""
        walk = self.walk
        if walk.is_repeated or value is None:
            return None
        walk.open_sizes += 1
        if key not in self._new_sizes:
            walk.symbols.append(Arising(next(walk.names), reason, value.index, axis, self._calls))
            self._new_sizes[key] = data_symbol(walk.symbols[-1].name)
        return self._new_sizes[key]

    def try_body(self, body: Graph, given: Sequence[Fact]) -> dict[Value, Fact | None]:
        """Infer a body on trial, and return the facts. There are none if trials have taken too long."""
        with self._trial() as trial:
            if trial is None:
                return {}
            trial.run(body, given)
            return trial.facts

    def surely_fails(self, graph: Graph, since: int) -> bool:
        """Tell whether one of the failures from position `since` on happens whenever the graph runs."""
        nodes = self.walk.source.model.nodes
        return any(all(_always_runs(nodes[at], graph) for at in path) for path, _ in self.failures[since:])

    def fails_after(self, node: Node, outputs: Sequence[Fact]) -> bool:
        """Tell whether a later node of the same graph is sure to fail if a node has these outputs."""
        with self._trial() as trial:
            if trial is None:
                return False
            for value, fact in zip(node.outputs, outputs, strict=False):
                if value is not None:
                    trial._settle(value, fact, None)
            nodes = node.graph.sorted_nodes
            for later in nodes[nodes.index(node) + 1 :]:
                self.walk.steps_left -= 1
                trial._visit(later)
                if trial.failures:
                    return trial.surely_fails(node.graph, 0)
            return False

    @contextmanager
    def _trial(self) -> Iterator[Scope | None]:
        """Yield a copy of this scope whose results are thrown away, or None if no trial may start."""
        walk = self.walk
        if walk.is_trial or walk.trial_steps_left <= 0:
            yield None
            return
        trial, steps = copy.copy(self), walk.steps_left
        trial.facts, trial.causes, trial.stale = dict(self.facts), dict(self.causes), set(self.stale)
        trial.failures, trial.conflicts, trial.runs, trial._callees, trial._conditions = [], [], {}, {}, {}
        walk.is_trial = True
        with walk.repeating():
            yield trial
        walk.trial_steps_left -= steps - walk.steps_left + len(self.facts) // _FACTS_PER_STEP
        walk.is_trial, walk.steps_left = False, steps

    def frame(self) -> Frame:
        frame = Frame(
            failures=self.failures[:_MOST_FAILURES], callees=self._callees, conditions=self._conditions
        )
        shown: dict[int, tuple[ValueType | None, tuple[Dim, ...] | None]] = {}
        for value, fact in self.facts.items():
            if (pair := shown.get(id(fact))) is None:
                pair = shown[id(fact)] = self.walk.shown(fact or NOTHING)
            frame.types[value.index], contents = pair
            if contents is not None:
                frame.contents[value.index] = contents
            if value.is_input and value.declared and _equals_declared(frame.types[value.index], value):
                frame.types[value.index] = value.declared
        frame.causes = {value.index: cause for value, cause in self.causes.items()}
        frame.runs = {body.index: written(count) for body, count in self.runs.items()}
        frame.conflicts = [value.index for value in self.conflicts]
        return frame

    def _visit_all(self, nodes: Sequence[Node]) -> None:
        """Visit nodes. One that repeats an earlier node, with the very same facts as operands, copies it.

        This is how all layers but the first few are inferred. Facts are told apart by `id`, because hashing
        their formulas is slow.
        """
        walk, facts, stale = self.walk, self.facts, self.stale
        may_copy = not walk.overwritten and walk.visits is None
        encoded, fact_of = walk.operators.encoded_attributes, facts.get
        earlier: dict[tuple[Any, ...], tuple[list[Fact], Conditions, object]] = {}
        for node in nodes:
            if not may_copy or node.subgraphs or node.function is not None:
                self._visit(node)
                continue
            inputs = [fact_of(value, NOTHING) if value else None for value in node.inputs]
            key = (node.op_type, node.domain, encoded(node), len(node.outputs), *map(id, inputs))
            if (found := earlier.get(key)) is None:
                if (outcome := self._visit(node)) is not None:
                    # The entry holds the operands, so that no other fact gets one of their ids.
                    earlier[key] = outcome.facts, outcome.conditions, inputs
                continue
            outputs, conditions, _ = found
            if conditions or self._conditions or stale:
                self._pass_on(node, conditions)
            for slot, value in enumerate(node.outputs):
                if value is None:
                    continue
                if value.declared is None:
                    facts[value] = outputs[slot]
                else:
                    self._settle(value, outputs[slot], None)

    def _visit(self, node: Node) -> InferenceResult | None:
        """Infer a node. Return the result if it is complete, and so is the same for every equal node."""
        facts = self.facts
        inputs = tuple([facts.get(value, NOTHING) if value else None for value in node.inputs])
        if later := self.walk.overwritten:
            inputs = tuple(later.get(v, f) if v else None for v, f in zip(node.inputs, inputs, strict=True))
        if node.function is not None:
            outcome = self._call(node, node.function, inputs)
        elif node.subgraphs:
            outcome = self._control(node, inputs)
            live = (body for body in node.subgraphs if not _is_if(node) or self.runs.get(body) != 0)
            nested = (self._conditions.get(each.index, ()) for body in live for each in body.nodes)
            outcome = outcome._replace(conditions=combined([outcome.conditions, *nested]))
        else:
            outcome = self.walk.operators.apply(node, inputs, self._arguments)
            if self.walk.visits is not None and not self.walk.is_trial:
                self.walk.visits[self, node] = inputs, self._arguments, outcome
            if outcome.message:
                self.failures.append(((node.index,), outcome.message))
            elif outcome.deciding:
                outcome = self._with_new_sizes(node, outcome)
        self._pass_on(node, outcome.conditions)
        is_complete = None not in node.outputs and not outcome.message and not outcome.deciding
        for slot, value in enumerate(node.outputs):
            if value is None:
                continue
            fact = outcome.facts[slot] if slot < len(outcome.facts) else NOTHING
            cause = None
            if has_unknown_size(fact):
                is_complete = False
                cause = outcome.causes[slot] if slot < len(outcome.causes) else None
                cause = cause or self._cause(node, fact, outcome)
            elif value.declared is None:
                facts[value] = fact
                continue
            self._settle(value, fact, cause)
        return outcome if is_complete else None

    def _pass_on(self, node: Node, conditions: Conditions) -> None:
        """Record a node's conditions, and mark its outputs as stale if an operand is."""
        if conditions:
            self._conditions[node.index] = conditions
        elif self._conditions:
            self._conditions.pop(node.index, None)  # from an earlier run of a loop's body
        if self.stale and not self.stale.isdisjoint((*node.inputs, *node.captures)):
            self.stale.update(filter(None, node.outputs))

    def _with_new_sizes(self, node: Node, outcome: InferenceResult) -> InferenceResult:
        """Give a symbol to each size that a rule left open because it depends on the data."""
        if self.walk.is_repeated or not any(None in (fact.shape or ()) for fact in outcome.facts):
            return outcome
        self.walk.open_sizes += 1
        if not depends_on_data(self, map(node.input, outcome.deciding)):
            return outcome
        key, is_one, facts = size_key(self, node), node.op_type in ONE_NEW_SIZE, []
        for slot, (value, fact) in enumerate(zip(node.outputs, outcome.facts, strict=False)):
            shape = fact.shape and tuple(
                self.new_size(key if is_one else (key, slot, axis), "data", value, axis)
                if dim is None
                else dim
                for axis, dim in enumerate(fact.shape)
            )
            facts.append(fact._replace(shape=shape))
        return outcome._replace(facts=facts)

    def _settle(self, value: Value, fact: Fact, cause: Cause | None) -> None:
        """Record a value's fact.

        Check its declared type, and use that where an unknown operator left a size open.
        """
        if value.declared is not None:
            declared = self.walk.declared(value.declared)
            if clashes(fact, declared):
                self.stale.add(value)
                if not value.is_input:
                    self.conflicts.append(value)
            elif is_frozen(fact, declared):
                self.stale.add(value)
            elif cause is not None:
                lacks_rank = fact.shape is None and fact.element is None
                is_hidden = cause.reason == "operator" or (cause.reason == "input" and lacks_rank)
                fact = filled(fact, declared, with_sizes=is_hidden and value not in self.stale)
        if fact.shape is not None and None in fact.shape:
            fact = fact._replace(shape=tuple(unknown() if dim is None else dim for dim in fact.shape))
        self.facts[value] = fact
        if cause is not None and has_unknown_size(fact):
            self.causes[value] = cause
        else:
            self.causes.pop(value, None)

    def _cause(self, node: Node, fact: Fact, outcome: InferenceResult) -> Cause:
        incomplete = [value for value in node.inputs if value in self.causes and value is not None]
        if outcome.is_own or not incomplete:
            return Cause((node.index,), outcome.reason)
        wanted = _unknowns(fact)
        carriers = [value for value in incomplete if wanted & _unknowns(self.facts.get(value) or NOTHING)]
        if not carriers and outcome.reason == "data" and fact.shape is not None:
            return Cause((node.index,), "data")
        causes = [self.causes[value] for value in carriers or incomplete]
        # A size that depends on data must not be filled in from a declaration further on.
        cause = next((each for each in causes if each.reason == "data"), causes[0])
        is_opaque = cause.reason == "input" and not outcome.facts
        return Cause((node.index,), "operator") if is_opaque else cause

    def _control(self, node: Node, inputs: Operands) -> InferenceResult:
        if not self.stale.isdisjoint(node.inputs):
            self.stale.update(value for body in node.subgraphs for value in body.inputs)
        handler = None if node.domain else CONTROL_FLOW.get(node.op_type)
        if all(map(self.can_enter, node.subgraphs)):
            found = handler(self, node, inputs) if handler else None
            if found is not None:
                return InferenceResult(found.facts, "data", conditions=found.conditions, causes=found.causes)
        for body in node.subgraphs:
            self.forget(body)
            if self.can_enter(body):
                # An unknown operator may pass its body any shape: BeamSearch's `batch` counts beams too.
                given = [] if handler else [from_type(v.declared, lambda _: None) for v in body.inputs]
                self.stale.update(() if handler else body.inputs)
                self.run(body, given, Cause((node.index,), "operator"))
        return InferenceResult([]) if handler else self.walk.operators.apply(node, inputs, self._arguments)

    def _call(self, node: Node, function: Graph, inputs: Operands) -> InferenceResult:
        walk = self.walk
        arguments = walk.operators.arguments(node, function, self._arguments)
        key = (function, inputs, signature(arguments), walk.is_repeated, walk.is_trial)
        if (known := walk.calls.get(key)) is None:
            if not walk.can_enter(function):
                self._callees.pop(node.index, None)
                return InferenceResult([])
            start, open_sizes, scope = next_serial(), walk.open_sizes, Scope(walk, arguments, (self, node))
            # A body's declarations may have been written for another call.
            scope.stale.update(function.inputs)
            outputs = scope.run(function, [*inputs, *[None] * (len(function.inputs) - len(inputs))])
            causes = [scope.causes.get(value) for value in function.outputs]
            frame, outputs = scope.frame(), [forget_since(fact, start) for fact in outputs]
            conditions = combined(frame.conditions.values())
            known = frame, InferenceResult(outputs, conditions=conditions, causes=causes)
            if walk.open_sizes == open_sizes:  # Otherwise another call has other data, and so other sizes.
                walk.calls[key] = known
        frame, outcome = known
        self._callees[node.index] = frame
        room = max(_MOST_FAILURES - len(self.failures), 0)
        self.failures += [((node.index, *path), message) for path, message in frame.failures[:room]]
        lifted = [c._replace(path=(node.index, *c.path)) if c and c.path else None for c in outcome.causes]
        return outcome._replace(causes=lifted)


def _is_if(node: Node) -> bool:
    return node.op_type == "If" and not node.domain


def _always_runs(node: Node, within: Graph) -> bool:
    """Tell whether a node that failed runs whenever `within` does. Of an If, only a taken branch fails."""
    while node.graph is not within and node.graph.parent is not None:
        if not _is_if(node := node.graph.parent):
            return False
    return True


def _unknowns(fact: Fact) -> set[int]:
    return set(map(newest, (*(fact.shape or ()), *(fact.elements or ())))) - {0}


def _equals_declared(found: ValueType | None, value: Value) -> bool:
    """Tell whether a type equals the declared type, ignoring denotations, which the walk does not track."""
    declared = value.declared
    if found is None or declared is None:
        return False
    if declared.element is not None:
        return value.graph.kind == "main"
    return (found.kind, found.dtype, found.shape) == (declared.kind, declared.dtype, declared.shape)
