"""Finds the activations and weights that float16 cannot hold, and checks a conversion for overflow."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, TensorProto, helper

from viewer.ir import Keys, Node, Value
from viewer.precision.records import Check, Layer, OutOfRange
from viewer.precision.reference import Named, Reference, Report, name_of
from viewer.run.arrays import stored_array
from viewer.run.measure import chunks
from viewer.run.stepper import reads, results
from viewer.runtimes.float16 import force_rounding, to_float16
from viewer.scratch import scratch_folder
from viewer.tensors.keys import held_by

_MASK = -1e9
"""A stored number at or below this fills masked positions. The converter's -65,504 does the same job."""
_VANISHING_SHARE = 0.01
_RETRIES = 8
_PROBE = ":probe"


class _Rounding:
    """Adds up what rounding to float16 does to one tensor."""

    def __init__(self, found: OutOfRange) -> None:
        self.found, self.is_finite = found, True
        self._lost = self._total = 0.0

    def add(self, array: Any) -> None:
        found = self.found
        for chunk in chunks(array):
            if not (finite := np.isfinite(chunk)).all():
                self.is_finite = False
            sizes = np.abs(chunk[finite]).astype(np.float64)
            with np.errstate(over="ignore"):
                rounded = sizes.astype(np.float16).astype(np.float64)
            found.elements += chunk.size
            found.nonzero += int(np.count_nonzero(sizes))
            found.vanishing += int(np.count_nonzero(sizes) - np.count_nonzero(rounded))
            found.overflowing += int(np.isinf(rounded).sum())
            found.largest = max(found.largest, float(sizes.max(initial=0)))
            self._lost += float(np.square(sizes - rounded).sum())
            self._total += float(np.square(sizes).sum())

    @property
    def overflows(self) -> bool:
        return self.found.overflowing > 0 and self.found.kind != "mask"

    @property
    def vanishes(self) -> bool:
        return self.found.vanishing > _VANISHING_SHARE * self.found.nonzero

    @property
    def error(self) -> float:
        if self.found.overflowing:
            return float(self.overflows)
        return math.sqrt(self._lost / self._total) if self._total else 0.0


class Halving:
    conversion = "OnnxModel(model).convert_float_to_float16(keep_io_types=True, node_block_list=exclude)"

    def __init__(self, reference: Reference, keys: Keys) -> None:
        self._reference, self._keys = reference, keys
        self._tensors: dict[Value, _Rounding] = {}
        self.required: list[str] = []
        """The nodes that make or read a tensor that overflows."""

    @property
    def overflow(self) -> list[OutOfRange]:
        found = (each.found for each in self._tensors.values() if each.found.overflowing)
        return sorted(found, key=lambda each: (each.kind == "mask", -each.largest))

    @property
    def vanish(self) -> list[OutOfRange]:
        found = (each.found for each in self._tensors.values() if each.vanishes)
        return sorted(found, key=lambda each: -each.vanishing / each.nonzero)

    def rank(self, running: Report, ranking: Report) -> list[Layer]:
        reference, nodes = self._reference, self._reference.main.sorted_nodes
        for value, result in reference.run((), running):
            self._add(value, result, is_stored=False)
        for done, node in enumerate(nodes):
            ranking(done / len(nodes), "Reading the weights")
            for value in reads(node):
                if value not in self._tensors and held_by(value):
                    self._add(value, stored_array(reference.source, value), is_stored=True)
        self._require(value for value, each in self._tensors.items() if each.overflows)
        return list(filter(None, map(self._layer, nodes)))

    def _add(self, value: Value, array: Any, *, is_stored: bool) -> None:
        if not (isinstance(array, np.ndarray) and array.dtype == np.float32):
            return
        if value not in self._tensors:
            found = OutOfRange(value.name, self._keys.of(value), "weight" if is_stored else "activation")
            if is_stored and array.size == 1 and array.item() <= _MASK:
                found.kind = "mask"
            self._tensors[value] = _Rounding(found)
        self._tensors[value].add(array)

    def _layer(self, node: Node) -> Layer | None:
        ports = dict.fromkeys((*results([node]), *reads(node)))
        tensors = [self._tensors[value] for value in ports if value in self._tensors]
        if not tensors:
            return None
        worst = max(tensors, key=lambda each: (each.overflows, each.error))
        note = "overflows" if worst.overflows else "vanishes" if worst.vanishes else ""
        return Layer(name_of(node), node.op_type, worst.error, self._keys.of(node), note)

    def _require(self, values: Iterable[Value]) -> bool:
        """Keeps these values in float32. Tells whether that takes any more nodes."""
        wide, before = set(values), len(self.required)
        nodes = (n for n in self._reference.main.sorted_nodes if not wide.isdisjoint((*reads(n), *n.outputs)))
        self.required = list(dict.fromkeys([*self.required, *map(name_of, nodes)]))
        return len(self.required) > before

    def check(self, exclude: Collection[str]) -> Check:
        """Converts and runs the model. If rounding makes another value overflow, `required` grows."""
        found = self._check(exclude)
        for _ in range(_RETRIES):
            if not self._require(value for value in self._tensors if value.name in found.overflows[:1]):
                break
            found = self._check(exclude)
        return found

    def _check(self, exclude: Collection[str]) -> Check:
        reference = self._reference
        model = to_float16(reference.proto, {*exclude, *self.required}, reference.path.parent)
        finite = {value.name for value, each in self._tensors.items() if each.is_finite}
        force_rounding(model.graph)
        probes = _add_probes(model.graph, finite)
        overflows: dict[str, None] = {}

        def watched(results: Iterable[Named]) -> Iterator[Named]:
            for result in results:
                overflows.update({name: None for name in probes if np.isnan(result[name + _PROBE])})
                yield result

        with scratch_folder() as folder:
            onnx.save(model, path := folder / "float16.onnx", save_as_external_data=True, location="weights")
            del model
            found = reference.compare(watched(reference.results(path, reference.feeds())))
        found.overflows = list(overflows)
        return found


def _add_probes(graph: GraphProto, names: Collection[str]) -> list[str]:
    """Adds an output for each of these values, which is NaN if the value is not finite."""
    probed = [name for node in graph.node for name in node.output if name in names]
    for name in probed:
        wide, zeros = f"{name}:wide", f"{name}:zeros"
        graph.node.append(helper.make_node("Cast", [name], [wide], to=TensorProto.FLOAT))
        graph.node.append(helper.make_node("Sub", [wide, wide], [zeros]))
        graph.node.append(helper.make_node("ReduceSum", [zeros], [name + _PROBE], keepdims=0))
        graph.output.append(helper.make_tensor_value_info(name + _PROBE, TensorProto.FLOAT, None))
    return probed
