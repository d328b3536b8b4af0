"""Observes one run of a model: keeps each value's statistics, and records failures, NaNs and infinities."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Keys, Node, Tensor, Value
from viewer.ir.caches import find_kv_cache
from viewer.run.arrays import stored_array, widened
from viewer.run.contents import contents_of
from viewer.run.feeds import Feeds, fed_inputs
from viewer.run.inside.bodies import Bodies, has_body, is_loop, main_scope
from viewer.run.inside.scope import Scope
from viewer.run.measure import measure, number_text, place_of, range_text
from viewer.run.nonfinite import NanPropagation, Trail, infinity_cause
from viewer.run.records import Cache, Contents, Event, Operand, Run, Score, Seen
from viewer.run.runtime_steppers import stepper_for
from viewer.run.scores import top_scores
from viewer.run.seeds import Seeds, choose_seeds
from viewer.run.stepper import RunFailure, reads
from viewer.runtimes.choices import PLAIN
from viewer.runtimes.expanding import refuse_excess
from viewer.size_rules.rules import size_advice
from viewer.tensors.keys import held_by

_FEW = 8


def seeds_for(sources: Sequence[Source], seed: int) -> list[Seeds]:
    for source in sources:
        refuse_excess(source.model)  # Seeds are chosen for every call of a function.
    return choose_seeds([source.proto for source in sources], seed)


class Observer:
    def __init__(
        self,
        source: Source,
        keys: Keys,
        feeds: Feeds,
        seed: int,
        seeds: Seeds | None = None,
        runtime: str = "",
    ) -> None:
        """Prepares the run. Give `seeds` if the random nodes must match those of another model."""
        self.source, self.keys, self._feeds, self._seed = source, keys, feeds, seed
        seeds = seeds_for([source], seed)[0] if seeds is None else seeds
        self.stepper = stepper_for(runtime)(source, feeds, seeds)
        self._seen: dict[Value, Seen] = {}
        self._stored: dict[Value, Seen] = {}
        self._failure: Event | None = None
        self._origins: list[tuple[str, Event]] = []
        """The place where each "nan" or "infinity" was produced."""
        self._propagation = NanPropagation(self._elements)
        self._masks: list[Event] = []
        self._outputs = set(source.model.main.outputs)
        self._contents: dict[str, Contents] = {}
        self._top: dict[str, list[Score]] = {}
        self.bodies = Bodies(keys)
        self.listeners: list[Callable[[Seen, Any], None]] = []
        """Each is called with every value inside a body. `values` yields only those of the main graph."""
        self._listed: list[Seen] = []
        self._scope: Scope | None = None
        """The body that is being observed, or None in the main graph."""
        self._inner_nodes = self._inner_nodes_run = 0
        self._inner_failure: Event | None = None
        self._exits: dict[Value, list[tuple[Seen, Trail]]] = {}
        """For each result of the node whose bodies were observed last, the body outputs that it came from."""
        self._masks_before = 0
        self._inner_notes: list[str] = []

    def values(self) -> Iterator[tuple[Value, Any]]:
        """Runs the model and yields each value. A failure ends the run early, and appears in the report."""
        try:
            for value, result in self._with_bodies(self.stepper.values(), None):
                self._watch(value, measure(self.keys, value, result, self.stepper.types[value]))
                self._keep_contents(value, result)
                yield value, result
        except RunFailure as failure:
            advice = "" if failure.at_load else size_advice(self.source, self._feeds.sizes, has_failed=True)
            self._failure = self._inner_failure or self._event(failure.node, None, failure.message)
            if advice:
                self._failure.message = f"{self._failure.message.rstrip('. ')}. {advice}"
            self._failure.inner = None if self._inner_failure else place_of(self.keys, failure.inner)
            self._failure.guessed_dims = {} if failure.at_load else self._feeds.guessed
            return
        for value in dict.fromkeys(self.source.model.main.outputs):
            if value not in self._seen and (array := stored_array(self.source, value)) is not None:
                self._watch(value, measure(self.keys, value, array))
                self._keep_contents(value, array)
                yield value, array

    def report(self) -> Run:
        main, seen = self.source.model.main, self._seen
        reached = range(len(self._origins)) if self._failure else self._propagation.origins_of(main.outputs)
        first = dict(self._origins[number] for number in sorted(reached, reverse=True))
        cache = find_kv_cache(main)
        return Run(
            model=self.source.path.name,
            runtime=self.stepper.runtime,
            seed=self._seed,
            chosen_dims=self._feeds.chosen,
            inputs=fed_inputs(self.source, self._feeds),
            outputs=[seen[value] for value in main.outputs if value in seen],
            nodes=len(self.stepper.nodes) + self._inner_nodes,
            nodes_run=self.stepper.done + self._inner_nodes_run,
            failure=self._failure,
            first_nan=first.get("nan"),
            first_infinity=first.get("infinity"),
            masks=list({event.value and event.value.key: event for event in self._masks}.values()),
            values=self._listed,
            bodies=self.bodies.listed,
            discarded=[event for number, (_, event) in enumerate(self._origins) if number not in reached],
            notes=[*self._feeds.notes, *self._inner_notes],
            contents=self._contents,
            top=self._top,
            cache=Cache([v.name for v in cache.inputs], [v.name for v in cache.outputs]) if cache else None,
        )

    @cached_property
    def _main_scope(self) -> Scope | None:
        """Only plain ONNX Runtime runs a graph as it is written, so only it can run a body again alike."""
        return main_scope(self.source, self.stepper) if self.stepper.choice is PLAIN else None

    def _with_bodies(
        self, values: Iterator[tuple[Value, Any]], scope: Scope | None
    ) -> Iterator[tuple[Value, Any]]:
        """Passes a graph's values on, and observes each node's bodies before its results or its failure."""
        entered = None
        try:
            for value, result in values:
                if (node := value.producer) and node is not entered and has_body(node):
                    self._enter(entered := node, scope, None)
                yield value, result
        except RunFailure as failure:
            if failure.node and has_body(failure.node) and not failure.at_limit:
                self._enter(failure.node, scope, failure)
            raise

    def _enter(self, node: Node, outer: Scope | None, whole: RunFailure | None) -> None:
        """Observes a node's bodies. `whole` is the failure of the node itself, if it failed."""
        if not (around := outer or self._main_scope):
            self._inner_notes = [
                f"Values inside branches, loops and calls are observed only in {PLAIN.name}."
            ]
            return
        exits: dict[Value, list[tuple[Seen, Trail]]] = {value: [] for value in node.outputs if value}
        masks = len(self._masks)
        try:
            for scope in self.bodies.scopes(around, node, whole is not None):
                self._observe(scope, node, exits, whole)
        except RunFailure as failure:
            if not (whole and self._inner_failure):
                self._inner_failure = None
                self.bodies.give_up(around, node, failure)
        self._scope, self._exits, self._masks_before = outer, exits, masks

    def _observe(
        self, scope: Scope, node: Node, exits: dict[Value, list[tuple[Seen, Trail]]], whole: RunFailure | None
    ) -> None:
        """Observes one execution of a node's body, and adds its outputs to `exits`."""
        graph, propagation, self._scope = scope.graph, self._propagation, scope
        earlier = (trail.origins for each in exits.values() for _, trail in each)
        entering = Trail(propagation.origins_of(reads(node)).union(*earlier))
        for value in graph.values:  # They may be left from another call or iteration.
            self._seen.pop(value, None)
            propagation.set_trail(value, Trail())
        try:
            for value, result in self._with_bodies(scope.values(), scope):
                seen = measure(self.keys, value, result, scope.types[value], scope.calls)
                seen.path = list(scope.path)
                if value.producer:
                    self._watch(value, seen)
                else:
                    self._record(value, seen)
                    if node.function and (argument := node.input(graph.inputs.index(value))):
                        propagation.set_trail(value, propagation.trail(argument))
                    elif seen.nans or seen.infinities:
                        propagation.set_trail(value, entering)
                for listener in self.listeners if scope.is_shown else ():
                    listener(seen, result)
        except RunFailure as failure:
            if whole and _explains(failure, whole) and not self._inner_failure:
                self._inner_failure = self._event(failure.node, None, failure.message)
            raise
        finally:
            self._inner_nodes += len(scope.nodes) * scope.is_shown
            self._inner_nodes_run += scope.done * scope.is_shown
        ends = graph.outputs[1:] if is_loop(node) and node.op_type == "Loop" else graph.outputs
        for end, made in zip(ends, node.outputs, strict=False):
            if made and end in self._seen:
                exits[made].append((self._seen[end], propagation.trail(end)))

    def _keep_contents(self, value: Value, result: Any) -> None:
        if value in self._outputs and (contents := contents_of(value, result)):
            self._contents[value.name] = contents
        # A table with labels already shows every score.
        if value in self._outputs and not (contents and contents.labels):
            top = top_scores(value.name, place_of(self.keys, value.producer), result)
            self._top.update({value.name: top} if top else {})

    def _record(self, value: Value, seen: Seen) -> None:
        self._seen[value] = seen
        if not self._scope or self._scope.is_shown:
            self._listed.append(seen)

    def _watch(self, value: Value, seen: Seen) -> None:
        self._record(value, seen)
        node, known, exits = value.producer, len(self._origins), self._exits.pop(value, [])
        if node and exits and not is_loop(node) and exits[0][0].checksum == seen.checksum:
            self._propagation.set_trail(value, exits[0][1])
            return
        inner = self._inner_origins(seen, exits)
        explained = {self._origins[number][0] for number in inner}
        if exits and len(self._masks) > self._masks_before and seen.infinities == seen.negative_infinities:
            explained.add("infinity")
        is_inherited = any(
            self._seen[each].nans for each in (reads(node) if node else ()) if each in self._seen
        )
        if seen.nans and not is_inherited and "nan" not in explained:
            self._origins.append(("nan", self._first_nan(value, seen)))
        if seen.infinities and "infinity" not in explained:
            self._note_infinity(value, seen)
        self._propagation.add(value, seen, [*inner, *range(known, len(self._origins))])
        if any(trail.undefined is not None for _, trail in exits):
            self._propagation.set_trail(value, Trail(self._propagation.origins_of([value]), np.array(True)))

    @staticmethod
    def _inner_origins(seen: Seen, exits: list[tuple[Seen, Trail]]) -> set[int]:
        """Returns the origins that a loop's result has from the iterations that were observed."""
        is_affected = seen.nans or seen.infinities
        trails = (trail for _, trail in exits if is_affected or trail.undefined is not None)
        return {number for trail in trails for number in trail.origins}

    def _elements(self, value: Value) -> Any:
        if self._scope:
            return self._scope.array(value)
        return self.stepper.live[value] if value in self.stepper.live else stored_array(self.source, value)

    def _as_given(self, value: Value) -> str:
        return "in the input as it was given" if value.name in self._feeds.values else "as it is stored"

    def _first_nan(self, value: Value, seen: Seen) -> Event:
        node, count = value.producer, _share(seen.nans, seen, "NaN")
        if node is None or held_by(value):
            return self._event(node, value, f"{count} {self._as_given(value)}.")
        operands = self._known_statistics(reads(node))
        if carrier := next((each for each in operands if each.nans), None):
            return self._event(node, value, f"{count}, from the stored {carrier.name}.")
        if any(each.infinities for each in operands):
            return self._event(node, value, f"{count}, from inputs that hold an infinity.")
        inside = ", somewhere inside it" if node.subgraphs or node.function else ""
        return self._event(node, value, f"{count}, from finite inputs{inside}.")

    def _note_infinity(self, value: Value, seen: Seen) -> None:
        node, is_negative = value.producer, seen.infinities == seen.negative_infinities
        count = _share(seen.infinities, seen, "-inf" if is_negative else "infinite")
        if node is None:
            is_mask = "mask" in value.name.lower() or value.name not in self._feeds.values
            is_deliberate, message = is_negative and is_mask, f"{count} {self._as_given(value)}."
        else:
            computed = [self._seen[each] for each in reads(node) if each in self._seen]
            stored = self._known_statistics(each for each in reads(node) if each not in self._seen)
            if not (cause := infinity_cause(node, seen, computed, stored)):
                return
            is_deliberate, words = cause
            message = f"{count}, {words}."
        if not is_deliberate:
            self._origins.append(("infinity", self._event(node, value, message)))
        else:
            self._masks.append(self._event(node, value, message))

    def _event(self, node: Node | None, value: Value | None, message: str) -> Event:
        inputs = list(map(self._operand, reads(node))) if node else []
        calls, path = (self._scope.calls, self._scope.path) if self._scope else ((), ())
        places = place_of(self.keys, node, calls), place_of(self.keys, value, calls)
        return Event(*places, message, inputs, path=list(path))

    def _operand(self, value: Value) -> Operand:
        if (seen := self._statistics(value)) is None:
            return Operand(
                self.keys.of(value, self._scope.calls if self._scope else ()), value.name, "unknown", ""
            )
        holds = range_text(seen)
        if seen.kind == "tensor" and seen.dtype != "string" and seen.shape and math.prod(seen.shape) <= _FEW:
            array = self._elements(value)
            if isinstance(array, np.ndarray):
                holds = "[" + ", ".join(map(number_text, widened(array).ravel().tolist())) + "]"
        return Operand(seen.key, seen.name, seen.type, holds)

    def _known_statistics(self, values: Iterable[Value]) -> list[Seen]:
        return list(filter(None, map(self._statistics, values)))

    def _statistics(self, value: Value) -> Seen | None:
        """Returns a value's statistics. A weight is read only when a node that uses it must be explained."""
        value = self._scope.weights.get(value, value) if self._scope else value
        if value not in self._seen and value not in self._stored:
            try:
                array = stored_array(self.source, value)
            except ViewerError:  # The runtime's refusal says what is wrong with it.
                return None
            if array is None:
                return None
            self._stored[value] = seen = measure(self.keys, value, array)
            if isinstance(held := held_by(value), Tensor):  # It was read in a wider type.
                seen.type = seen.type.replace(seen.dtype or "", held.dtype or "", 1)
        return self._seen.get(value) or self._stored[value]


def _explains(inner: RunFailure, whole: RunFailure) -> bool:
    """A runtime can refuse a node at load for a reason that is unrelated to a failure in its body."""
    is_named = inner.node is not None and inner.node.op_type in whole.message
    return inner.at_load == whole.at_load and (is_named or not whole.at_load)


def _share(count: int, seen: Seen, what: str) -> str:
    whole = f" of {math.prod(seen.shape):,}" if seen.kind == "tensor" and seen.shape is not None else ""
    return f"{count:,}{whole} element{'' if whole == ' of 1' else 's'} {'is' if count == 1 else 'are'} {what}"
