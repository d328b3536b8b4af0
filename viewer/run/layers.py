"""Measures each layer's own error: its error when it is fed the old model's values instead of the new one's.

A layer is the region of the new model between matched values.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from viewer.ir import Keys, Node, Tensor, Value
from viewer.run.distance import judge, severity
from viewer.run.execution import Execution
from viewer.run.measure import place_of
from viewer.run.records import Divergence, Layer
from viewer.run.stepper import Stepper, reads, results
from viewer.tensors.elements import Array
from viewer.tensors.keys import held_by

_PART_BYTES = 32 << 20
_PART_NODES = 256
_CONVERSIONS = ("QuantizeLinear", "DequantizeLinear", "Cast")
_FOLDED_INTO_QUANTISATION = ("Relu", "Clip")


class Layers:
    """Follows the run of the new model, and runs again the nodes that read a value with an error."""

    def __init__(
        self, run: Execution, keys: Keys, old_keys: Keys, partners: Mapping[Value, Value], tolerance: float
    ) -> None:
        self._run, self._keys, self._old_keys, self._tolerance = run, keys, old_keys, tolerance
        self._partners = partners
        self._nodes = set(run.nodes)
        self._readers: dict[Value, list[Node]] = {}
        for node in run.nodes:
            for value in reads(node):
                self._readers.setdefault(value, []).append(node)
        self._consumers = Counter({value: len(nodes) for value, nodes in self._readers.items()})
        self._layers: dict[Value, Layer] = {}
        self._own: dict[Value, Divergence] = {}
        self._assigned: set[Node] = set()
        self._moved: dict[Value, tuple[Value, Array]] = {}
        """The old value and its elements, by the DequantizeLinear output at which they are compared."""
        self._held: dict[Value, Any] = {}
        """What a node reads when its layer is fed the old model's values."""
        self._changed: set[Value] = set()
        """The values for which that is not what the run computed."""
        self._references: dict[Value, Array] = {}
        self._passed: list[Node] = []
        self._bytes = 0

    def add(self, value: Value, result: Any, reference: Any, divergence: Divergence | None) -> None:
        """Takes each value of the new model in order, with its match in the old model if it has one."""
        node = value.producer
        if node is None or node not in self._nodes:
            self._held[value] = result
            return
        if not self._passed or self._passed[-1] is not node:
            if self._bytes > _PART_BYTES or len(self._passed) >= _PART_NODES:
                self._run_passed()
            self._passed.append(node)
            stored = map(held_by, reads(node))
            self._bytes += sum(each.nbytes or 0 for each in stored if isinstance(each, Tensor))
        self._bytes += getattr(result, "nbytes", 0)
        inherits = self._inherits(node)
        before = self._partners.get(value)
        if value in self._moved:
            before, reference = self._moved.pop(value)
            divergence = self._judged(reference, result)
        elif before and isinstance(reference, np.ndarray) and (end := self._dequantised(value, before)):
            if end not in self._partners:
                self._moved[end] = before, reference
            divergence = None
        is_measured = divergence is not None and divergence.relative_error is not None
        if before and divergence and is_measured and isinstance(result, np.ndarray):
            self._layers[value] = self._layer(value, before, divergence)
            with np.errstate(all="ignore"):
                self._held[value] = fed = reference.astype(result.dtype, copy=False)
            if divergence.max_error or divergence.note or divergence.verdict != "close":
                self._changed.update(() if np.array_equal(fed, result) else [value])
            if inherits:
                self._references[value] = reference
            else:
                self._own[value] = self._judged(reference, result) if divergence.is_output else divergence
        elif inherits:
            self._changed.add(value)
        else:
            self._held[value] = result

    def report(self, false_matches: Mapping[Value, set[Value]]) -> list[Layer]:
        """Returns the layers, the largest own error first. Those without one come last.

        A false match ends no layer. The layers that were fed its reference have no known own error.
        """
        self._run_passed()
        for value, fed in false_matches.items():
            if self._layers.pop(value, None):
                for each in fed:
                    self._own.pop(each, None)
        ranks: dict[Value, tuple[bool, tuple[int, float]]] = {}
        for value, layer in self._layers.items():
            own = self._own.get(value)
            if own:
                layer.own_error, layer.note = own.relative_error, own.note if own.verdict == "apart" else ""
            ranks[value] = not own, severity(own) if own else (0, -(layer.accumulated_error or 0))
        return [self._layers[value] for value in sorted(ranks, key=ranks.__getitem__)]

    def _inherits(self, node: Node) -> bool:
        """Tells whether a node may read an error. It may if the runtime does not expose one of its inputs."""
        return any(
            value in self._changed or (value.producer in self._nodes and value not in self._held)
            for value in reads(node)
        )

    def _judged(self, reference: Array, result: Any) -> Divergence:
        judge(divergence := Divergence("", "", None, "", ""), reference, result, self._tolerance)
        return divergence

    def _dequantised(self, value: Value, before: Value) -> Value | None:
        """Returns the output of the Q/DQ pair that alone reads a value, if the layer extends to it."""
        end = value
        for op_type in _CONVERSIONS[:2]:
            readers = self._readers.get(end, [])
            if len(readers) != 1 or readers[0].op_type != op_type or readers[0].inputs[0] is not end:
                return None
            if end is not value and end in self._partners:  # The old model is quantised there too.
                return None
            if not (output := readers[0].outputs[0]):
                return None
            end = output
        # A quantiser drops an activation that its range implies. The pair's output is then another value.
        may_clip = any(use.node.op_type in _FOLDED_INTO_QUANTISATION for use in before.uses)
        return end if end in self._partners or not may_clip else None

    def _layer(self, value: Value, before: Value, divergence: Divergence) -> Layer:
        """Describes the layer that ends at a value. A shared node is listed in the first layer."""
        assert value.producer
        region = [value.producer]
        self._assigned.add(value.producer)
        for node in region:
            for producer in (each.producer for each in reads(node)):
                if producer and producer in self._nodes and producer not in self._assigned:
                    self._assigned.add(producer)
                    region.append(producer)
        was = before.producer.op_type if before.producer else ""
        main = min(region, key=lambda node: (was not in node.op_type, node.op_type in _CONVERSIONS))
        place = place_of(self._keys, main)
        assert place
        keys = [self._keys.of(node) for node in reversed(region)]
        ends = self._keys.of(value), value.name, self._old_keys.of(before), before.name
        return Layer(place, keys, *ends, accumulated_error=divergence.relative_error)

    def _run_passed(self) -> None:
        nodes, self._passed, self._bytes = self._passed, [], 0
        self._run_again([node for node in nodes if self._inherits(node)])
        self._references.clear()
        self._consumers.subtract(value for node in nodes for value in reads(node))
        self._held = {value: held for value, held in self._held.items() if self._consumers[value] > 0}

    def _run_again(self, nodes: list[Node]) -> None:
        """Runs the nodes on the held values. If a node fails on them, its layer gets no own error."""
        if not isinstance(self._run, Stepper):
            return
        runnable, made = [], set[Value]()
        for node in nodes:
            if all(value in self._held or value in made or held_by(value) for value in reads(node)):
                runnable.append(node)
                made.update(results([node]))
        if not runnable:
            return
        if (computed := self._run.run_part(runnable, self._held)) is None:
            if half := len(runnable) // 2:
                self._run_again(runnable[:half])
                self._run_again(runnable[half:])
            return
        for value, result in computed.items():
            if value in self._references:
                self._own[value] = self._judged(self._references[value], result)
            else:
                self._held[value] = result
