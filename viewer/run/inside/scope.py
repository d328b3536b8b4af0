"""Runs one If branch, function call or loop iteration, a few nodes at a time."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TypeProto

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.walk import tensors_in
from viewer.heartbeat import send_heartbeat
from viewer.ir import CallStack, Graph, Node, Tensor, Value
from viewer.ir.dtypes import byte_size
from viewer.run.arrays import numpy_dtype, stored_array
from viewer.run.records import Enclosing
from viewer.run.seeds import nested_nodes
from viewer.run.stepper import RunFailure, reads, results, without_shape
from viewer.runtimes.exchange import outputs_of, type_proto
from viewer.runtimes.materialise import model_file
from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.runtimes.wording import FAILED_NODE, run_error_text
from viewer.shapes import Shapes
from viewer.tensors.keys import held_by

_STEP_BYTES = 32 << 20
_STEP_NODES = 128
_LEAST_UNKNOWN_BYTES = 1 << 18


def _loaded(model: str | bytes) -> Any:
    return ONNX_RUNTIME.session(model, optimise=False, enable_cpu_mem_arena=False, enable_mem_pattern=False)


def _loaded_from_memory(piece: ModelProto) -> Any:
    """Loads a piece that needs no file, or returns None. A temporary folder costs more than a small call."""
    if not any(tensor.data_location for tensor in tensors_in(piece)):
        with suppress(Exception):  # Loading from a file repeats the error, in the runtime's usual words.
            return _loaded(piece.SerializeToString())
    return None


@dataclass(eq=False)
class Scope:
    """One execution of a graph, with the values that its nodes can read."""

    source: Source
    shapes: Shapes
    graph: Graph
    empty: ModelProto
    """A model without nodes that has the opsets in force."""
    functions: Mapping[tuple[str, str, str], FunctionProto]
    protos: Mapping[Node, NodeProto]
    """The nodes, with their seeds set and their attribute references resolved."""
    live: MutableMapping[Value, Any]
    types: MutableMapping[Value, TypeProto]
    weights: Mapping[Value, Value] = field(default_factory=dict)
    """The stored value that each input of a function stands for. It is not read into memory."""
    calls: CallStack = ()
    path: tuple[Enclosing, ...] = ()
    is_shown: bool = True
    """False for an iteration that runs only to explain a fault."""
    done: int = 0

    @property
    def nodes(self) -> list[Node]:
        return [node for node in self.graph.sorted_nodes if not all(map(held_by, results([node])))]

    def array(self, value: Value) -> Any:
        """Returns a computed or stored value, in its own element type."""
        if value in self.live:
            return self.live[value]
        value = self.weights.get(value, value)
        array, held = stored_array(self.source, value), held_by(value)
        if array is not None and isinstance(held, Tensor) and held.dtype:
            return array.astype(numpy_dtype(held.dtype), copy=False)
        return array

    def values(self) -> Iterator[tuple[Value, Any]]:
        """Yields the inputs, and then each node's results while its inputs are still `live`."""
        yield from ((value, self.live[value]) for value in self.graph.inputs if value in self.live)
        nodes, singly_until, unknown = self.nodes, 0, _LEAST_UNKNOWN_BYTES
        consumers = Counter(value for node in nodes for value in reads(node))
        while self.done < len(nodes):
            step = nodes[self.done : self.done + _STEP_NODES]
            step = step[: 1 if self.done < singly_until else self._step_length(step, unknown)]
            try:
                self._run(step)
            except RunFailure:
                if len(step) == 1:
                    raise
                singly_until = self.done + len(step)
                continue
            for node in step:
                for value in results([node]):
                    if self._expected_bytes(value) is None:
                        unknown = max(unknown, getattr(self.live[value], "nbytes", 0))
                    yield value, self.live[value]
                self.done += 1
                consumers.subtract(reads(node))
                for value in (*reads(node), *results([node])):
                    if not consumers[value] and value.graph is self.graph:
                        self.live.pop(value, None)

    def piece(self, nodes: Sequence[Node]) -> ModelProto:
        """Builds a model in which these nodes come last, and all their results are outputs."""
        piece, made = ModelProto(), set(results(nodes))
        piece.CopyFrom(self.empty)
        graph, own = piece.graph, self.source.graph_proto(self.graph)
        for value in dict.fromkeys(value for node in nodes for value in reads(node) if value not in made):
            if value in self.live:
                graph.input.add(name=value.name, type=self.types[value])
            else:
                self._add_stored(graph, self.weights.get(value, value), value.name)
        graph.node.extend(self.protos[node] for node in nodes)
        # The types that a function declares need not hold for each of its calls.
        infos = (*own.value_info, *own.output) if isinstance(own, GraphProto) else ()
        declared = {info.name: info.type for info in infos}
        for value in results(nodes):
            graph.output.add(name=value.name, type=without_shape(declared.get(value.name)))
        pending, added = [graph.node], set()
        while pending and self.functions:
            for each in nested_nodes(pending.pop()):
                called = each.domain, each.op_type, each.overload
                if called not in added and (function := self.functions.get(called)):
                    added.add(called)
                    piece.functions.append(function)
                    pending.append(function.node)
        return piece

    def feed(self, nodes: Sequence[Node]) -> dict[str, Any]:
        return {value.name: self.live[value] for node in nodes for value in reads(node) if value in self.live}

    @contextmanager
    def session(self, piece: ModelProto, node: Node) -> Iterator[Any]:
        """Loads a piece. An error of the runtime, here or in the block, becomes a failure of `node`."""
        send_heartbeat()
        try:
            if session := _loaded_from_memory(piece):
                yield session
                return
            with model_file(self.source, piece) as path:
                yield _loaded(str(path))
        except (MemoryError, ViewerError):
            raise
        except Exception as error:
            message = run_error_text(error)[:2000] or type(error).__name__
            raise RunFailure(node, message, at_load=not FAILED_NODE.search(str(error))) from None

    def _run(self, nodes: Sequence[Node]) -> None:
        with self.session(self.piece(nodes), nodes[0]) as session:
            made = outputs_of(session, self.feed(nodes))
        for value, output, result in zip(results(nodes), session.get_outputs(), made, strict=True):
            self.live[value], self.types[value] = result, type_proto(output.type)

    def _add_stored(self, graph: GraphProto, value: Value, name: str) -> None:
        if value.producer and held_by(value):
            graph.node.append(self.source.node_proto(value.producer))
            graph.node[-1].output[0] = name
            graph.node[-1].ClearField("name")
        elif value.initializer:
            tensor = self.source.tensor_proto(value.initializer)
            if isinstance(tensor, SparseTensorProto):
                graph.sparse_initializer.append(tensor)
                graph.sparse_initializer[-1].values.name = name
            else:
                graph.initializer.append(tensor)
                graph.initializer[-1].name = name

    def _step_length(self, nodes: Sequence[Node], unknown: int) -> int:
        total = 0
        for count, node in enumerate(nodes):
            for value in (*results([node]), *(each for each in reads(node) if each not in self.live)):
                if value.producer is node or value in self.weights or held_by(value):
                    size = self._expected_bytes(value)
                    total += unknown if size is None else size
            if total > _STEP_BYTES:
                return max(count, 1)
        return len(nodes)

    def _expected_bytes(self, value: Value) -> int | None:
        known = self.shapes.of(value, self.calls)
        sizes = [dim for dim in known.shape or () if isinstance(dim, int)] if known else []
        if known is None or known.shape is None or len(sizes) < len(known.shape):
            return None
        return byte_size(known.dtype, math.prod(sizes))
