"""Tries ever smaller parts of a model, and saves the smallest one that still fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from msgspec import Struct

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Node, Value
from viewer.ir.text import counted
from viewer.reduce.parts import Parts
from viewer.reduce.search import minimise
from viewer.reduce.symptoms import Examiner, Symptom
from viewer.run.arrays import numpy_dtype
from viewer.run.feeds import Feeds
from viewer.run.saving import save_arrays
from viewer.run.seeds import is_random, nested_nodes
from viewer.run.stepper import reads, require_weights, results
from viewer.runtimes.choices import PLAIN, REFERENCE
from viewer.runtimes.expanding import refuse_excess
from viewer.runtimes.materialise import model_file


class KeptNode(Struct):
    name: str
    op_type: str


class Reduction(Struct):
    runtime: str
    against_runtime: str | None
    original_nodes: int
    symptom: Symptom | None = None
    """How the saved model fails. None if the original does not fail, and then nothing is saved."""
    nodes: list[KeptNode] = []
    trials: int = 0
    notes: list[str] = []


class Reducer:
    def __init__(
        self, source: Source, feeds: Feeds, examiner: Examiner, progress: Callable[[float, str], None]
    ) -> None:
        require_weights(source)
        refuse_excess(source.model)
        self._source, self._examiner, self._progress = source, examiner, progress
        self._parts, self._feeds = Parts(source, feeds), feeds
        inputs = source.model.main.inputs
        self._known = {value: feeds.values[value.name] for value in inputs if value.name in feeds.values}
        self._zeros: set[Value] = set()
        self._trials, self._smallest = 1, len(self._parts.nodes)

    def reduce(self, model: Path, inputs: Path) -> Reduction:
        """Writes the reduced model and its inputs to these files, if the original fails."""
        examiner, main = self._examiner, self._source.model.main
        against = examiner.against.name if examiner.against else None
        found = Reduction(
            examiner.runtime.name, against, len(main.nodes), trials=1, notes=[*self._feeds.notes]
        )
        self._progress(0, "Running the whole model")
        with model_file(self._source) as path:
            symptom = examiner.symptom(path, self._feeds.values, self._names(main.sorted_nodes, main.outputs))
        if symptom is None:
            found.notes += [f"Not every output was compared: {examiner.unchecked}."] * bool(
                examiner.unchecked
            )
            return found
        if not self._fails(self._parts.nodes, symptom):
            raise ViewerError(
                "run_failed",
                f"The model fails, but not when it is rebuilt from its nodes, so the cause is in no node. "
                f"Try `viewer check`. The failure: {symptom.message}",
            )
        nodes = minimise(self._parts.nodes, lambda nodes: self._fails(nodes, symptom))
        outputs = self._parts.outputs(nodes)
        part, feed = self._parts.build(nodes, self._known, outputs)
        with model_file(self._source, part) as path:
            _write_as_one_file(path, model)
        found.symptom = examiner.symptom(model, feed, self._names(nodes, outputs))
        if not (found.symptom and found.symptom.is_like(symptom)):
            message = "The reduced model did not fail a second time, so the failure is not repeatable."
            raise ViewerError(
                "run_failed", f"{message} Report the whole model. The failure: {symptom.message}"
            )
        found.notes += save_arrays(inputs, feed)
        if zeros := [value.name for value in self._parts.cut(nodes) if value in self._zeros]:
            found.notes.append(f"No runtime could compute {', '.join(zeros)}, so zeros stand in.")
        found.nodes = [KeptNode(node.name, node.op_type) for node in part.graph.node]
        found.trials = self._trials
        return found

    def _fails(self, nodes: list[Node], wanted: Symptom) -> bool:
        self._trials += 1
        share = 1 - np.log1p(self._smallest) / np.log1p(max(len(self._parts.nodes), 1))
        self._progress(float(share), f"The smallest model that fails has {counted(self._smallest, 'node')}")
        if not self._compute(self._parts.cut(nodes)):
            return False
        outputs = self._parts.outputs(nodes)
        part, feed = self._parts.build(nodes, self._known, outputs)
        with model_file(self._source, part) as path:
            symptom = self._examiner.symptom(path, feed, self._names(nodes, outputs))
        if fails := bool(symptom and symptom.is_like(wanted)):
            self._smallest = len(nodes)
        return fails

    def _compute(self, values: list[Value]) -> bool:
        """Finds what the original computes for these values. Returns whether each is now a known tensor."""
        if not (wanted := [value for value in values if value not in self._known]):
            return True
        part, feed = self._parts.build(self._upstream(wanted), self._known, wanted)
        examiner = self._examiner
        with model_file(self._source, part) as path:
            # The runtime under test comes late, so that its wrong values do not become inputs.
            for choice in dict.fromkeys((examiner.against or PLAIN, examiner.runtime, REFERENCE)):
                if (reply := examiner.runner.run(choice, path, feed)).is_ok:
                    made = zip(wanted, reply.value, strict=True)
                    self._known |= {value: each for value, each in made if isinstance(each, np.ndarray)}
                    break
            else:
                self._stand_in(wanted)
        return all(value in self._known for value in wanted)

    def _upstream(self, wanted: list[Value]) -> list[Node]:
        needed, nodes = set(wanted), []
        for node in reversed(self._parts.nodes):
            if needed.intersection(results([node])):
                nodes.append(node)
                needed.update(value for value in reads(node) if value not in self._known)
        return nodes[::-1]

    def _stand_in(self, wanted: list[Value]) -> None:
        for value in wanted:
            known = self._parts.shapes.of(value)
            if (
                known
                and known.kind == "tensor"
                and known.dtype not in (None, "string")
                and known.shape is not None
            ):
                sizes = [dim for dim in known.shape if isinstance(dim, int)]
                if len(sizes) == len(known.shape):
                    self._known[value] = np.zeros(sizes, numpy_dtype(known.dtype or ""))
                    self._zeros.add(value)

    def _names(self, nodes: Sequence[Node], outputs: Sequence[Value]) -> list[str | None]:
        """Names the outputs, but not those that follow a random node: runtimes draw different numbers."""
        random: set[Value] = set()
        functions = self._source.proto.functions
        calls_may_draw = any(is_random(inner) for each in functions for inner in nested_nodes(each.node))
        for node in nodes:
            draws = any(map(is_random, nested_nodes([self._source.node_proto(node)])))
            may_call = bool(node.function or node.subgraphs)
            if draws or (calls_may_draw and may_call) or random.intersection(reads(node)):
                random.update(results([node]))
        return [None if value in random else value.name for value in outputs]


def _write_as_one_file(path: Path, output: Path) -> None:
    size = sum(file.stat().st_size for file in path.parent.iterdir())
    if size >= onnx.checker.MAXIMUM_PROTOBUF:
        message = "The smallest model that fails is over 2 GB. Cut the model with `viewer extract` instead."
        raise ViewerError("cannot_write", message)
    proto: Any = onnx.load(path, format="protobuf")
    output.write_bytes(proto.SerializeToString())
