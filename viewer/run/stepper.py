"""Runs the main graph a few nodes at a time, and frees each value after its last consumer.

One session with every value as an output would hold them all at once, and could not say where it failed.
"""

from __future__ import annotations

import math
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onnx import ModelProto, TensorProto, TypeProto, helper

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.calls import Functions
from viewer.ir import Node, Value
from viewer.ir.dtypes import byte_size
from viewer.ir.graph import ancestors
from viewer.ir.text import bytes_text
from viewer.run.feeds import Feeds
from viewer.run.seeds import Seeds, set_seeds
from viewer.runtimes.exchange import outputs_of, type_proto
from viewer.runtimes.expanding import refuse_excess
from viewer.runtimes.materialise import lacks_data, lacks_weights, model_file
from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.runtimes.wording import FAILED_NODE, NO_MEMORY, run_error_text
from viewer.settings import MEGABYTE, Settings
from viewer.shapes import refine_shapes
from viewer.tensors.keys import held_by

_STEP_BYTES = 32 << 20
_STEP_NODES = 128
_RECOMPUTED = " (recomputed)"
_LEAST_UNKNOWN_BYTES = 1 << 20
_WEIGHTS_NEED_NO_INPUTS = 4  # From this IR version on, an initializer need not be an input.


class RunFailure(Exception):
    def __init__(
        self,
        node: Node | None,
        message: str,
        inner: Node | None = None,
        *,
        at_load: bool = False,
        at_limit: bool = False,
    ) -> None:
        """Records a failure. `node` is None if the runtime refuses the model as a whole.

        A failure `at_load` comes before the runtime sees any input. One `at_limit` is for time or memory.
        """
        self.node, self.message, self.inner, self.at_load = node, message, inner, at_load
        self.at_limit = at_limit


class Stepper:
    def __init__(self, source: Source, feeds: Feeds, seeds: Seeds, wanted: Value | None = None) -> None:
        """Prepares a run of the whole graph, or only of the nodes that `wanted` depends on."""
        require_weights(source)
        refuse_excess(source.model)
        main = source.model.main
        self._source, self._pieces = source, _Pieces(source, seeds)
        self.seeds, self.shapes = seeds, refine_shapes(source, feeds.sizes)
        needed = {value.producer for value in ancestors([wanted])} if wanted else None
        self.nodes = [
            node
            for node in main.sorted_nodes
            if (needed is None or node in needed) and not all(map(held_by, results([node])))
        ]
        self.done = 0
        self.loop_seconds: float | None = None
        """The time limit for nodes that can loop, after which they count as failed."""
        self.live = {value: feeds.values[value.name] for value in main.inputs if value.name in feeds.values}
        """The values that a later node still needs."""
        self.types = {value: self._type_of_input(value) for value in self.live}
        self._consumers = Counter(value for node in self.nodes for value in reads(node))
        self._unknown_bytes = _LEAST_UNKNOWN_BYTES

    def values(self) -> Iterator[tuple[Value, Any]]:
        """Yields the inputs, and then each node's results while its inputs are still `live`.

        Raises RunFailure if a node fails.
        """
        yield from list(self.live.items())
        self._require_room()
        singly_until = 0
        while self.done < len(self.nodes):
            length = 1 if self.done < singly_until else self._step_length()
            nodes = self.nodes[self.done : self.done + length]
            try:
                self._run(nodes)
            except (MemoryError, ViewerError, RunFailure):
                raise
            except Exception as error:
                if len(nodes) == 1:
                    raise self._failure(nodes[0], error) from None
                singly_until = self.done + len(nodes)
                continue
            for node in nodes:
                yield from ((value, self.live[value]) for value in results([node]))
                self.done += 1
                self._consumers.subtract(reads(node))
                for value in (*reads(node), *results([node])):
                    if not self._consumers[value]:
                        self.live.pop(value, None)

    def run_part(self, nodes: Sequence[Node], given: Mapping[Value, Any]) -> dict[Value, Any] | None:
        """Runs nodes again, and returns their results, or None if the runtime fails.

        The nodes read the `given` values, even where one of them computes that value.
        """
        read = {value: given[value] for node in nodes for value in reads(node) if value in given}
        piece = self._pieces.of(nodes, {value: self.types[value] for value in read})
        replaced = {value.name: value for value in results(nodes) if value in read}
        for node in piece.graph.node:
            node.output[:] = [name + _RECOMPUTED * (name in replaced) for name in node.output]
        for output in piece.graph.output:
            output.name += _RECOMPUTED * (output.name in replaced)
        for name, value in replaced.items():
            piece.graph.input.add(name=name, type=self.types[value])
        feed = {value.name: held for value, held in read.items()}
        with model_file(self._source, piece) as path:
            try:
                made = self._outputs(self._session(str(path)), feed, nodes)
            except Exception:  # The runtime's errors have no common base class.
                return None
        return dict(zip(results(nodes), made, strict=True))

    def empty_model(self) -> ModelProto:
        return self._pieces.empty()

    def _require_room(self) -> None:
        """Fails before the run if a result is known to exceed the memory limit."""
        limit = Settings.from_environment().worker_memory_mb
        for node in self.nodes:
            size = sum(self._expected_bytes(value) or 0 for value in results([node]))
            if size > limit * MEGABYTE:
                raise RunFailure(
                    node,
                    f"Its result would take {bytes_text(size)} of memory, and the limit is {limit:,} MB. "
                    "Try smaller sizes, or raise VIEWER_WORKER_MEMORY_MB.",
                    at_limit=True,
                )

    def _step_length(self) -> int:
        """Returns how many of the next nodes can run in one session."""
        total = 0
        for count, node in enumerate(self.nodes[self.done : self.done + _STEP_NODES]):
            stored = (value for value in reads(node) if held_by(value))
            for value in (*results([node]), *stored):
                size = self._expected_bytes(value)
                total += self._unknown_bytes if size is None else size
            if total > _STEP_BYTES:
                return max(count, 1)
        return _STEP_NODES

    def _expected_bytes(self, value: Value) -> int | None:
        known = self.shapes.of(value)
        sizes = [dim for dim in known.shape or () if isinstance(dim, int)] if known else []
        if known is None or known.shape is None or len(sizes) < len(known.shape):
            return None
        return byte_size(known.dtype, math.prod(sizes))

    def _run(self, nodes: Sequence[Node]) -> None:
        piece = self._pieces.of(nodes, self.types)
        feed = {value.name: self.live[value] for node in nodes for value in reads(node) if value in self.live}
        with model_file(self._source, piece) as path:
            session = self._session(str(path))
            made = self._outputs(session, feed, nodes)
        for value, output, result in zip(results(nodes), session.get_outputs(), made, strict=True):
            self.live[value], self.types[value] = result, type_proto(output.type)
            if self._expected_bytes(value) is None:
                self._unknown_bytes = max(self._unknown_bytes, getattr(result, "nbytes", 0))

    def _outputs(self, session: Any, feed: dict[str, Any], nodes: Sequence[Node]) -> list[Any]:
        parent = next((node for node in nodes if node.subgraphs or node.function), None)
        if not (parent and self.loop_seconds):
            return outputs_of(session, feed)
        options = ONNX_RUNTIME.import_library().RunOptions()
        timer = threading.Timer(self.loop_seconds, setattr, (options, "terminate", True))
        timer.start()
        try:
            return outputs_of(session, feed, options)
        except Exception:
            if options.terminate:
                raise RunFailure(
                    parent, f"It had not ended after {self.loop_seconds:.0f} seconds.", at_limit=True
                ) from None
            raise
        finally:
            timer.cancel()

    def _session(self, model: str | bytes) -> Any:
        # A memory arena would keep its memory after the results are freed.
        return ONNX_RUNTIME.session(
            model, optimise=False, enable_cpu_mem_arena=False, enable_mem_pattern=False
        )

    def _failure(self, node: Node, error: Exception) -> RunFailure:
        if NO_MEMORY.search(str(error)):
            return RunFailure(
                node,
                "It ran out of memory. Try smaller sizes, or raise VIEWER_WORKER_MEMORY_MB.",
                at_limit=True,
            )
        try:
            self._session(self._pieces.without_nodes())
        except Exception as refusal:
            return RunFailure(None, _plain(refusal), at_load=True)
        at_load = not FAILED_NODE.search(str(error))
        return RunFailure(node, _plain(error), _blamed_inside(node, str(error)), at_load=at_load)

    def _type_of_input(self, value: Value) -> TypeProto:
        declared, fed = without_shape(self._pieces.declared.get(value.name)), self.live[value]
        return declared or helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(fed.dtype), None)


def require_weights(source: Source) -> None:
    if lacks_weights(source):
        raise ViewerError("no_weights", "This copy has no weights, so it cannot run. Open the whole model.")
    if lacks_data(source):
        files = ", ".join(source.missing_files[:3]) or "its external data"
        raise ViewerError(
            "no_weights", f"{source.path.name} cannot run without {files}. Put that beside the model."
        )


def _blamed_inside(node: Node, message: str) -> Node | None:
    """Finds the failed node inside a subgraph. The runtime names each enclosing node first."""
    innermost = FAILED_NODE.findall(message)[-1:]
    inside = (each for body in node.subgraphs for graph in body.with_nested() for each in graph.nodes)
    found = [each for each in inside if (each.op_type, each.name) in innermost]
    return found[0] if len(found) == 1 else None


def _plain(error: Exception) -> str:
    return run_error_text(error)[:2000] or type(error).__name__


def reads(node: Node) -> list[Value]:
    return [*filter(None, node.inputs), *node.captures]


def results(nodes: Sequence[Node]) -> Iterator[Value]:
    return (value for node in nodes for value in node.outputs if value)


class _Pieces:
    """Builds a model from consecutive nodes of the main graph, in which every result is an output."""

    def __init__(self, source: Source, seeds: Seeds) -> None:
        self._source, self._seeds = source, seeds
        graph = source.proto.graph
        self._dense = {tensor.name: tensor for tensor in graph.initializer}
        self._sparse = {tensor.values.name: tensor for tensor in graph.sparse_initializer}
        self._functions = Functions(source.proto.functions)
        self.declared = {info.name: info.type for info in (*graph.value_info, *graph.output, *graph.input)}

    def empty(self) -> ModelProto:
        whole = self._source.proto
        piece = ModelProto(ir_version=max(whole.ir_version, _WEIGHTS_NEED_NO_INPUTS))
        piece.opset_import.extend(whole.opset_import)
        piece.graph.name = "piece"
        return piece

    def without_nodes(self) -> bytes:
        """Builds a model that only passes its input on. If it is refused, no node is the cause."""
        piece, port = self.empty(), helper.make_tensor_value_info("x", TensorProto.FLOAT, None)
        piece.graph.input.append(port)
        piece.graph.output.append(port)
        return bytes(piece.SerializeToString())

    def of(self, nodes: Sequence[Node], known: Mapping[Value, TypeProto]) -> ModelProto:
        """Builds the model for these nodes.

        Its inputs are the `known` values that they use. The inputs have no shapes, because a declared shape
        could be out of date.
        """
        piece, made = self.empty(), set(results(nodes))
        graph = piece.graph
        for value in dict.fromkeys(value for node in nodes for value in reads(node) if value not in made):
            if value in known:
                graph.input.add(name=value.name, type=known[value])
            elif value.producer and held_by(value):
                graph.node.append(self._source.node_proto(value.producer))
            elif value.name in self._dense:
                graph.initializer.append(self._dense[value.name])
            elif value.name in self._sparse:
                graph.sparse_initializer.append(self._sparse[value.name])
        for node in nodes:
            graph.node.append(self._source.node_proto(node))
        for value in results(nodes):
            graph.output.add(name=value.name, type=without_shape(self.declared.get(value.name)))
        piece.functions.extend(self._functions.called_by(graph.node))
        set_seeds(piece, self._seeds)
        return piece


def without_shape(declared: TypeProto | None) -> TypeProto | None:
    if declared is None or not declared.WhichOneof("value"):
        return None
    inner = bare = TypeProto()
    bare.CopyFrom(declared)
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, kind).elem_type
    if kind == "tensor_type":
        inner.tensor_type.ClearField("shape")
        if not inner.tensor_type.elem_type:
            return None
    return bare
