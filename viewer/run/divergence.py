"""Runs two models side by side, and measures how far their matched values diverge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from viewer.ir import Value
from viewer.run.arrays import dtype_of, widened
from viewer.run.distance import ALL_NAN, EMPTY, judge, severity
from viewer.run.layers import Layers
from viewer.run.measure import place_of
from viewer.run.observer import Observer
from viewer.run.pairing import pair_outputs
from viewer.run.rearranged import rearranged
from viewer.run.records import Divergence, RunComparison

TOLERANCE = 1e-4
_WAITING_BYTES = 64 << 20


class Lockstep:
    """Runs the old model only as far as the new one needs.

    If the old values that wait for their match take too much memory, they are saved in `scratch`.
    `tolerances` replaces `tolerance` for the outputs that it names.
    """

    def __init__(
        self,
        old: Observer,
        new: Observer,
        matches: Mapping[Value, Value],
        tolerance: float,
        scratch: Path,
        tolerances: Mapping[str, float] | None = None,
    ) -> None:
        self._tolerances = tolerances or {}
        self._old, self._new, self._tolerance, self._scratch = old, new, tolerance, scratch
        computed = {*old.stepper.live, *(value for node in old.stepper.nodes for value in node.outputs)}
        computed.update(old.source.model.main.outputs)
        # An output is compared only with an output, even if the graph matching paired it with another value.
        self._outputs = pair_outputs(old.source.model.main, new.source.model.main)
        ends = set(new.source.model.main.outputs)
        inner = {now: was for was, now in matches.items() if was in computed and now not in ends}
        self._partners = inner | self._outputs
        self._wanted = Counter(self._partners.values())
        self._old_values = old.values()
        self._waiting: dict[Value, Any] = {}
        self._waiting_bytes = 0
        self._divergences: dict[Value, Divergence] = {}
        self._layers = Layers(new.stepper, new.keys, old.keys, self._partners, tolerance)

    def values(self) -> Iterator[tuple[Value, Any] | None]:
        """Yields the new model's values, and None for each step of the old model."""
        for value, result in self._new.values():
            reference = None
            if before := self._partners.get(value):
                while before not in self._waiting and self._step_old():
                    yield None
                if before in self._waiting:
                    reference = self._compare(before, value, result)
            self._layers.add(value, result, reference, self._divergences.get(value))
            yield value, result
        self._wanted.clear()
        while self._step_old():
            yield None

    def report(self) -> RunComparison:
        false_matches = rearranged(self._divergences)
        values = [
            self._only_rearranged(value) if value in false_matches else divergence
            for value, divergence in self._divergences.items()
        ]
        first = next((divergence for divergence in values if divergence.verdict == "apart"), None)
        paired = set(self._outputs.values())
        outputs = [self._output(value) for value in dict.fromkeys(self._new.source.model.main.outputs)]
        for value in dict.fromkeys(self._old.source.model.main.outputs):
            if value not in paired:
                divergence = Divergence("", value.name, None, self._old.keys.of(value), value.name, True)
                outputs.append(_not_compared(divergence, "only in the old model"))
        layers = self._layers.report(false_matches)
        return settled(RunComparison(self._tolerance, first, values, outputs, layers=layers))

    def _only_rearranged(self, value: Value) -> Divergence:
        note = "it is arranged differently, which the next values do not show"
        return _not_compared(self._divergence(self._partners[value], value), note)

    def _output(self, value: Value) -> Divergence:
        if divergence := self._divergences.get(value):
            is_always_empty = value.declared and 0 in (value.declared.shape or ())
            shows_nothing = divergence.note == ALL_NAN or (divergence.note == EMPTY and not is_always_empty)
            return _not_compared(divergence, divergence.note) if shows_nothing else divergence
        divergence = self._divergence(self._outputs.get(value), value)
        why = "a run stopped before it" if divergence.old_key else "only in the new model"
        return _not_compared(divergence, why)

    def _step_old(self) -> bool:
        if (step := next(self._old_values, None)) is None:
            return False
        value, result = step
        if self._wanted[value]:
            size = result.nbytes if isinstance(result, np.ndarray) else 0
            if size and 0 < self._waiting_bytes > _WAITING_BYTES - size and dtype_of(result) != "string":
                np.save(file := self._scratch / f"{value.index}.npy", widened(result))
                result, size = file, 0
            self._waiting[value] = result
            self._waiting_bytes += size
        return True

    def _compare(self, before: Value, value: Value, result: Any) -> Any:
        """Records the divergence of a value, and returns the old model's result."""
        held = self._waiting[before]
        reference = np.load(held) if isinstance(held, Path) else held
        self._divergences[value] = divergence = self._divergence(before, value)
        judge(divergence, reference, result, self._tolerances.get(value.name, self._tolerance))
        self._wanted[before] -= 1
        if not self._wanted[before]:
            del self._waiting[before]
            if isinstance(held, Path):
                held.unlink()
            elif isinstance(held, np.ndarray):
                self._waiting_bytes -= held.nbytes
        return reference

    def _divergence(self, before: Value | None, value: Value) -> Divergence:
        keys = self._new.keys
        former = (self._old.keys.of(before), before.name) if before else ("", "")
        is_output = not before or value in self._outputs
        return Divergence(keys.of(value), value.name, place_of(keys, value.producer), *former, is_output)


def combined(first: RunComparison, later: RunComparison) -> RunComparison:
    """Adds to the first comparison the outputs that only a later input set could compare."""
    compared = {divergence.key: divergence for divergence in later.outputs if divergence.verdict == "close"}
    outputs = [each for each in first.outputs if each.verdict == "close"]
    outputs += [compared.get(each.key, each) for each in first.outputs if each.verdict != "close"]
    return settled(replace(first, outputs=outputs, input_sets=first.input_sets + 1))


def _not_compared(divergence: Divergence, note: str) -> Divergence:
    return replace(divergence, verdict="not_comparable", note=note)


def settled(comparison: RunComparison) -> RunComparison:
    comparison.outputs.sort(key=severity)
    verdicts = {divergence.verdict for divergence in comparison.outputs}
    comparison.verdict = (
        "different" if "apart" in verdicts else "equal" if verdicts == {"close"} else "incomplete"
    )
    return comparison
