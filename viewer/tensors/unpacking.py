"""Follow a stored tensor to the node that unpacks it: through calls, nested graphs and rearrangements."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from viewer.ir import CallStack, Graph, Model, Node, Tensor, Value
from viewer.ir.wiring import body_inputs, body_outputs
from viewer.tensors.packed_formats import Consumer, packing

PACKED_DTYPES = ("uint8", "uint32")

_RESHAPING = frozenset({"Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze"})
_SELECTING = frozenset({"Gather", "GatherND", "Slice", "Split"})
_MOST_STEPS = 2000
"""The search limit for one tensor. Function calls can multiply its paths without bound."""


class CarriedTensor(NamedTuple):
    """A value that holds a stored tensor's elements."""

    value: Value
    calls: CallStack
    is_whole: bool = True
    """Whether the value holds all of the tensor's elements and no others."""
    keeps_shape: bool = True


class Unpacking:
    def __init__(self, model: Model) -> None:
        self._model = model

    def count(self, tensor: Tensor, starts: list[CarriedTensor]) -> int | None:
        """Count the numbers that the tensor unpacks to, or return None if no node unpacks it."""
        queue, seen = list(starts), set(starts)
        for step, flow in enumerate(queue):
            if step > _MOST_STEPS:
                break
            for node, slot in flow.value.uses:
                consumer = Consumer(node, slot, flow.calls, tensor, flow.keeps_shape)
                if node.function is None and (found := packing(consumer)):
                    return (flow.is_whole and found.total) or tensor.count * found.numbers // found.stored
            for following in self._after(flow):
                if following not in seen:
                    seen.add(following)
                    queue.append(following)
        return None

    def calls_to(self, graph: Graph) -> CallStack:
        """Return the first call stack that reaches the graph. A function's attributes come from its calls."""
        calls: list[Node] = []
        while graph.top.kind == "function" and (found := self._callers.get(graph.top)):
            if found[0] in calls:
                break
            calls.append(found[0])
            graph = found[0].graph
        return tuple(reversed(calls))

    @cached_property
    def _callers(self) -> dict[Graph, list[Node]]:
        callers: dict[Graph, list[Node]] = {}
        for node in self._model.nodes:
            if node.function is not None:
                callers.setdefault(node.function, []).append(node)
        return callers

    @cached_property
    def _exits(self) -> dict[Value, list[tuple[Graph, int]]]:
        exits: dict[Value, list[tuple[Graph, int]]] = {}
        for graph in self._model.graphs[1:]:
            for slot, value in enumerate(graph.outputs):
                exits.setdefault(value, []).append((graph, slot))
        return exits

    def _after(self, flow: CarriedTensor) -> Iterator[CarriedTensor]:
        for node, slot in flow.value.uses:
            yield from _through(node, slot, flow)
        for graph, slot in self._exits.get(flow.value, ()):
            if graph.kind == "function" and flow.calls:
                yield from _result(flow.calls[-1], slot, flow._replace(calls=flow.calls[:-1]))
            elif graph.parent and (binding := body_outputs(graph)[slot]).role in ("result", "carried"):
                yield from _result(graph.parent, binding.slot, flow)


def _through(node: Node, slot: int, flow: CarriedTensor) -> Iterator[CarriedTensor]:
    part = flow._replace(is_whole=False, keeps_shape=False)
    if node.function is not None:
        if slot < len(node.function.inputs) and node not in flow.calls:
            yield flow._replace(value=node.function.inputs[slot], calls=(*flow.calls, node))
    elif node.subgraphs:
        for body in node.subgraphs:
            for value, binding in zip(body.inputs, body_inputs(body), strict=True):
                if binding.slot == slot:
                    yield (part if binding.role == "scanned" else flow)._replace(value=value)
    elif not node.domain and (slot == 0 or node.op_type == "Concat"):
        if node.op_type == "Identity":
            yield from _result(node, 0, flow)
        elif node.op_type in _RESHAPING:
            yield from _result(node, 0, flow._replace(keeps_shape=False))
        elif node.op_type in _SELECTING or node.op_type == "Concat":
            yield from (part._replace(value=value) for value in node.outputs if value)


def _result(node: Node, slot: int | None, flow: CarriedTensor) -> Iterator[CarriedTensor]:
    if slot is not None and slot < len(node.outputs) and (value := node.outputs[slot]):
        yield flow._replace(value=value)
