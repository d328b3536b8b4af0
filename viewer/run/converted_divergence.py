"""Measures how far a converted model's values are from those of its ONNX source."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from msgspec.structs import replace

from viewer.compare.conversion.operators import is_blocked
from viewer.compare.conversion.result import Correspondence, ValuePair
from viewer.ir import Keys, Value
from viewer.ir.text import list_text
from viewer.run.arrays import dtype_of
from viewer.run.converted import ConvertedRun
from viewer.run.distance import ALL_NAN, EMPTY, judge, severity
from viewer.run.divergence import TOLERANCE, settled
from viewer.run.measure import place_of
from viewer.run.records import Divergence, Layer, RunComparison, WholeOutput, WholeRun

_ROUNDED_TOLERANCE = 1e-2
_MASKED = -1e4
_MOST_NAMED = 4
_CHANNEL_BLOCKS = (4, 8, 16)
"""The sizes of the channel blocks in ONNX Runtime's NCHWc layout, which depend on the CPU."""
_GAP = (
    "Exposing the converted model's values stops fusions and delegates, so it computes in another way. "
    "The verdict is that of the untouched model."
)


class ConversionDivergence:
    def __init__(
        self,
        found: Correspondence,
        source_keys: Keys,
        converted: ConvertedRun,
        is_source_old: bool,
        tolerance: float | None,
    ) -> None:
        self._found, self._keys, self._run, self._is_source_old = found, source_keys, converted, is_source_old
        self._limits = list(converted.limits)
        rounded = {
            each.converted_type.partition("[")[0] for each in found.weights if each.verdict == "rounded"
        }
        self._is_relaxed = tolerance is None and "float16" in rounded
        if self._is_relaxed:
            tolerance = _ROUNDED_TOLERANCE
            self._limits.append(
                "The conversion rounded its weights to float16, which alone causes errors of about 0.001. "
                f"So the tolerance is {tolerance:g}, and a smaller fault would not show."
            )
        elif rounded:
            types = ", ".join(sorted(rounded))
            self._limits.append(f"The conversion rounded its weights to {types}, which causes some error.")
        self._tolerance = TOLERANCE if tolerance is None else tolerance
        self._pairs: dict[Value, list[ValuePair]] = defaultdict(list)
        self._ends = {pair[:2]: pair for pair in found.outputs}
        for pair in ({pair[:2]: pair for pair in found.values} | self._ends).values():
            self._pairs[pair.source].append(pair)
        self._values: list[tuple[ValuePair, Divergence]] = []
        self._outputs: dict[ValuePair, Divergence] = {}

    def add(self, value: Value, result: Any) -> None:
        """Compares one value of the source with those that it became."""
        for pair in self._pairs.get(value, ()):
            is_output = pair[:2] in self._ends
            if pair.converted in self._run.values:
                self._values.append((pair, self._judged(pair, result, self._run.values, is_output)))
            if is_output and pair.converted in self._run.outputs:
                self._outputs[pair] = self._judged(pair, result, self._run.outputs, is_output)

    def report(self, source_outputs: list[Value]) -> RunComparison:
        outputs = [self._output(pair) for pair in self._found.outputs]
        sides = (source_outputs, self._run.document.model.main.outputs)
        for side, (ends, keys) in enumerate(zip(sides, (self._keys, self._run.keys), strict=True)):
            is_old = (side == 0) == self._is_source_old
            note = f"only in the {'old' if is_old else 'new'} model"
            for value in dict.fromkeys(ends):
                if all(pair[side] is not value for pair in self._found.outputs):
                    key, old_key = ("", keys.of(value)) if is_old else (keys.of(value), "")
                    lone = Divergence(key, value.name, None, old_key, value.name * is_old, True)
                    outputs.append(replace(lone, verdict="not_comparable", note=note))
        first = next(((pair, each) for pair, each in self._values if each.verdict == "apart"), None)
        limits = [*(self._traced(first[0]) if first else self._unseen()), *self._limits]
        if self._is_relaxed and (fault := self._possible_fault(bool(first))):
            note = f"the tolerance for float16 may hide that {fault}. --tolerance sets your own"
            outputs = [
                replace(each, verdict="not_comparable", note=note) if each.verdict == "close" else each
                for each in outputs
            ]
        values = [each for _, each in self._values]
        comparison = RunComparison(self._tolerance, first[1] if first else None, values, outputs)
        comparison.limits, comparison.layers = limits, self._layers()
        return settled(comparison)

    def _possible_fault(self, diverges: bool) -> str:
        """Names a difference between the two models that the rounding of weights does not explain."""
        if any(each.verdict in ("differs", "reordered") for each in self._found.weights):
            return "a weight changed"
        lone = (*self._found.only_source, *self._found.only_converted)
        if self._found.mismatches or any(each.role == "computes" for each in lone):
            return "an operator changed"
        return "an inner value diverges" if diverges else ""

    def _layers(self) -> list[Layer]:
        """Lists the new model's layers. Own errors are unknown, as the runtime cannot run one layer alone."""
        keys = self._run.keys if self._is_source_old else self._keys
        sides = (match.converted if self._is_source_old else match.source for match in self._found.matches)
        together = {node: nodes for nodes in sides for node in nodes}
        layers = []
        for pair, each in self._values:
            node = (pair.converted if self._is_source_old else pair.source).producer
            if node and each.node and each.relative_error is not None:
                nodes = [keys.of(member) for member in together.get(node, [node])]
                ends = (each.key, each.name, each.old_key, each.old_name)
                layers.append(Layer(each.node, nodes, *ends, each.relative_error))
        return sorted(layers, key=lambda layer: -(layer.accumulated_error or 0))

    def _output(self, pair: ValuePair) -> Divergence:
        found = self._outputs.get(pair)
        if found and found.note not in (ALL_NAN, EMPTY):
            return found
        note = found.note if found else "a run stopped before it"
        return replace(self._divergence(pair, True), verdict="not_comparable", note=note)

    def _traced(self, pair: ValuePair) -> list[str]:
        """Names the source's layer that the first difference comes from, and its weights that changed."""
        node = pair.source.producer
        nodes = next((match.source for match in self._found.matches if node in match.source), [node])
        if not (names := [f"{each.name} ({each.op_type})".lstrip() for each in nodes if each]):
            return []
        sentences = [f"In the ONNX source, the first difference is at {list_text(names, _MOST_NAMED)}."]
        changed = [each for each in self._found.weights if each.verdict == "differs"]
        if weights := [value.name for each in changed if each.source_node in nodes for value in each.source]:
            sentences.append(f"The converted weights there differ from {list_text(weights, _MOST_NAMED)}.")
        return [" ".join(sentences)]

    def _unseen(self) -> list[str]:
        changed = [v.name for each in self._found.weights if each.verdict == "differs" for v in each.source]
        named = list_text(changed, _MOST_NAMED)
        return [f"No value shows it, but the converted weights differ from {named}."] if changed else []

    def whole(self) -> WholeRun | None:
        """Sets the errors of the untouched model beside those of the run that exposes values."""
        observed = dict(self._values)
        rows = [
            WholeOutput(
                each.name, seen.relative_error, each.relative_error, each.verdict, each.note, seen.verdict
            )
            for pair, each in sorted(self._outputs.items(), key=lambda item: severity(item[1]))
            if (seen := observed.get(pair))
        ]
        gap = _GAP if any(row.verdict != row.observed_verdict for row in rows) else ""
        return WholeRun([], rows, gap) if rows else None

    def _divergence(self, pair: ValuePair, is_output: bool) -> Divergence:
        sides = [(pair.source, self._keys), (pair.converted, self._run.keys)]
        (old, old_keys), (new, keys) = sides if self._is_source_old else reversed(sides)
        node = place_of(keys, new.producer)
        return Divergence(keys.of(new), new.name, node, old_keys.of(old), old.name, is_output)

    def _judged(self, pair: ValuePair, source: Any, results: dict[Value, Any], is_output: bool) -> Divergence:
        array, is_guess = results[pair.converted], False
        if isinstance(source, np.ndarray) and isinstance(array, np.ndarray):
            if (aligned := in_source_layout(pair, source, array)) is not None:
                array = aligned
            elif array.size == source.size:
                array, is_guess = array.reshape(source.shape), True
            else:
                is_guess = pair.axes is None and not is_output
            if not is_output and array.shape == source.shape and source.dtype.kind == "f":
                # A converter may replace the number that fills a mask, for example by the lowest float16.
                array = np.where((source <= _MASKED) & (array <= _MASKED), source, array)
        found = self._divergence(pair, is_output)
        judge(found, *((source, array) if self._is_source_old else (array, source)), self._tolerance)
        if is_guess and found.verdict == "apart":
            unknown = self._divergence(pair, is_output)
            return replace(unknown, verdict="not_comparable", note="its layout is not known")
        return found


def in_source_layout(pair: ValuePair, source: Any, converted: Any) -> Any:
    """Rearranges a converted value as its source is, or returns None if no known layout has that shape.

    Of several layouts that fit, the one with the smallest error is taken.
    """
    plain = tuple(range(converted.ndim))
    orders = [plain, (0, plain[-1], *plain[1:-1])] if converted.ndim > 2 else [plain]
    if pair.axes is not None and len(pair.axes) == converted.ndim:
        orders = [pair.axes]
    layouts = [np.transpose(converted, axes) for axes in orders]
    if converted.ndim == source.ndim == 4 and any(map(is_blocked, pair.converted.graph.nodes)):
        batch, channels, *image = converted.shape
        for block in (each for each in _CHANNEL_BLOCKS if not channels % each):
            blocks = np.moveaxis(converted.reshape(batch, channels // block, *image, block), -1, 2)
            layouts.append(blocks.reshape(converted.shape)[:, : source.shape[1]])
    layouts = [each for each in layouts if each.shape == source.shape]
    if len(layouts) < 2 or dtype_of(source) == "string":
        return next(iter(layouts), None)
    with np.errstate(all="ignore"):
        return min(layouts, key=lambda each: np.nansum(np.subtract(each, source, dtype=np.float64) ** 2))
