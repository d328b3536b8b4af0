"""Find the data dependencies that cross into and out of subgraphs and function calls."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator

from viewer.ir import CallStack, Graph, Model, Node, Value
from viewer.ir.wiring import body_inputs, body_outputs

CrossingEnd = tuple[Node | Value, CallStack]

MOST_REPEATED_NODES = 200_000
"""Nested calls can multiply without bound. Past this limit, further calls count as plain nodes."""
_DEEPEST_CALL = 48


class Crossings:
    def __init__(self, model: Model, most_repeated_calls: float = math.inf) -> None:
        self._repeats_left = most_repeated_calls
        self.entered: set[tuple[Node, CallStack]] = set()
        """The nodes whose bodies are followed. `links` replace their input-to-output dependencies."""
        self.links: list[tuple[CrossingEnd, CrossingEnd]] = []
        """Pairs of a source and the node or value that depends on it."""
        self._bodies: dict[Graph, tuple[list[Node], int]] = {}
        self._called: set[Graph] = set()
        self._room = min(model.room_for_calls, MOST_REPEATED_NODES)
        for graph in model.graphs:
            if graph.parent is None:
                self._enter(graph)

    def _enter(self, top: Graph) -> None:
        waiting: deque[tuple[Graph, CallStack]] = deque([(top, ())])
        while waiting:
            graph, calls = waiting.popleft()
            for node in self._body(graph)[0]:
                self.links += [((value, calls), (node, calls)) for value in node.former_reads]
                if node.subgraphs:
                    self.entered.add((node, calls))
                    self.links += [((a, calls), (b, calls)) for a, b in _subgraph_links(node)]
                elif node.function is not None and self._admit(node.function, top, calls):
                    self.entered.add((node, calls))
                    self.links += _call_links(node, node.function, calls)
                    waiting.append((node.function, (*calls, node)))

    def _body(self, top: Graph) -> tuple[list[Node], int]:
        """Return the nodes that have a subgraph, a function or `former_reads`, and the total node count."""
        if top not in self._bodies:
            nodes = [node for graph in top.with_nested() for node in graph.nodes]
            linked = [n for n in nodes if n.subgraphs or n.function is not None or n.former_reads]
            self._bodies[top] = linked, len(nodes)
        return self._bodies[top]

    def _admit(self, function: Graph, top: Graph, calls: CallStack) -> bool:
        if function is top or len(calls) >= _DEEPEST_CALL or any(c.function is function for c in calls):
            return False
        if function in self._called:
            size = self._body(function)[1] + 1
            if size > self._room or self._repeats_left <= 0:
                return False
            self._repeats_left -= 1
            self._room -= size
        self._called.add(function)
        return True


def _call_links(call: Node, function: Graph, calls: CallStack) -> Iterator[tuple[CrossingEnd, CrossingEnd]]:
    inside = (*calls, call)
    for actual, formal in zip(call.inputs, function.inputs, strict=False):
        if actual is not None:
            yield (actual, calls), (formal, inside)
    for formal, actual in zip(function.outputs, call.outputs, strict=False):
        if actual is not None:
            yield (formal, inside), (actual, calls)


def _subgraph_links(node: Node) -> Iterator[tuple[Node | Value, Node | Value]]:
    """Link a control-flow node to its subgraphs.

    A control input, such as a condition, reaches every output through the node. Data goes through the body.
    """
    results = [value for value in node.outputs if value]
    control_inputs = dict(enumerate(node.inputs))
    for graph in node.subgraphs:
        carried: list[tuple[Value, Value | None]] = []
        for formal, (role, slot) in zip(graph.inputs, body_inputs(graph), strict=True):
            actual = None if slot is None else node.inputs[slot]
            if actual is not None:
                yield actual, formal
            if not role:
                yield node, formal
            elif role in ("condition", "carried"):
                carried.append((formal, actual))
            if role in ("carried", "scanned", "element") and slot is not None:
                control_inputs.pop(slot, None)
        for position, (role, slot) in enumerate(body_outputs(graph)):
            made = graph.outputs[position]
            result = None if slot is None else node.outputs[slot]
            if role in ("", "condition"):
                yield made, node
            if result is not None:
                yield made, result
            if role in ("condition", "carried") and position < len(carried):
                formal, initial = carried[position]
                yield made, formal
                if initial is not None and result is not None:
                    yield initial, result  # The loop may run zero times.
    yield from ((value, node) for value in control_inputs.values() if value)
    yield from ((node, value) for value in results)
