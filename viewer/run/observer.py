"""Observes one run of a model: keeps each value's statistics, and records failures, NaNs and infinities."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Keys, Node, Tensor, Value
from viewer.ir.caches import find_kv_cache
from viewer.run.arrays import stored_array, widened
from viewer.run.contents import contents_of
from viewer.run.feeds import Feeds, fed_inputs
from viewer.run.measure import measure, number_text, place_of, range_text
from viewer.run.nonfinite import NanPropagation, infinity_cause
from viewer.run.records import Cache, Contents, Event, Operand, Run, Seen
from viewer.run.seeds import Seeds, choose_seeds
from viewer.run.stepper import RunFailure, Stepper, reads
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
        self, source: Source, keys: Keys, feeds: Feeds, seed: int, seeds: Seeds | None = None
    ) -> None:
        """Prepares the run. Give `seeds` if the random nodes must match those of another model."""
        self.source, self.keys, self._feeds, self._seed = source, keys, feeds, seed
        self.stepper = Stepper(source, feeds, seeds_for([source], seed)[0] if seeds is None else seeds)
        self._seen: dict[Value, Seen] = {}
        self._stored: dict[Value, Seen] = {}
        self._failure: Event | None = None
        self._origins: list[tuple[str, Event]] = []
        """The place where each "nan" or "infinity" was produced."""
        self._propagation = NanPropagation(self._elements)
        self._masks: list[Event] = []
        self._outputs = set(source.model.main.outputs)
        self._contents: dict[str, Contents] = {}

    def values(self) -> Iterator[tuple[Value, Any]]:
        """Runs the model and yields each value. A failure ends the run early, and appears in the report."""
        try:
            for value, result in self.stepper.values():
                self._watch(value, measure(self.keys, value, result, self.stepper.types[value]))
                self._keep_contents(value, result)
                yield value, result
        except RunFailure as failure:
            advice = "" if failure.at_load else size_advice(self.source, self._feeds.sizes, has_failed=True)
            message = f"{failure.message.rstrip('. ')}. {advice}" if advice else failure.message
            self._failure = self._event(failure.node, None, message)
            self._failure.inner = place_of(self.keys, failure.inner)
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
            runtime=f"ONNX Runtime {self.stepper.version}",
            seed=self._seed,
            chosen_dims=self._feeds.chosen,
            inputs=fed_inputs(self.source, self._feeds),
            outputs=[seen[value] for value in main.outputs if value in seen],
            nodes=len(self.stepper.nodes),
            nodes_run=self.stepper.done,
            failure=self._failure,
            first_nan=first.get("nan"),
            first_infinity=first.get("infinity"),
            masks=self._masks,
            values=list(seen.values()),
            discarded=[event for number, (_, event) in enumerate(self._origins) if number not in reached],
            notes=list(self._feeds.notes),
            contents=self._contents,
            cache=Cache([v.name for v in cache.inputs], [v.name for v in cache.outputs]) if cache else None,
        )

    def _keep_contents(self, value: Value, result: Any) -> None:
        if value in self._outputs and (contents := contents_of(value, result)):
            self._contents[value.name] = contents

    def _watch(self, value: Value, seen: Seen) -> None:
        self._seen[value], known = seen, len(self._origins)
        operands = reads(value.producer) if value.producer else []
        if seen.nans and not any(self._seen[each].nans for each in operands if each in self._seen):
            self._origins.append(("nan", self._first_nan(value, seen)))
        if seen.infinities:
            self._note_infinity(value, seen)
        self._propagation.add(value, seen, range(known, len(self._origins)))

    def _elements(self, value: Value) -> Any:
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
        if is_deliberate:
            self._masks.append(self._event(node, value, message))
        else:
            self._origins.append(("infinity", self._event(node, value, message)))

    def _event(self, node: Node | None, value: Value | None, message: str) -> Event:
        inputs = list(map(self._operand, reads(node))) if node else []
        return Event(place_of(self.keys, node), place_of(self.keys, value), message, inputs)

    def _operand(self, value: Value) -> Operand:
        if (seen := self._statistics(value)) is None:
            return Operand(self.keys.of(value), value.name, "unknown", "")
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


def _share(count: int, seen: Seen, what: str) -> str:
    whole = f" of {math.prod(seen.shape):,}" if seen.kind == "tensor" and seen.shape is not None else ""
    return f"{count:,}{whole} element{'' if whole == ' of 1' else 's'} {'is' if count == 1 else 'are'} {what}"
