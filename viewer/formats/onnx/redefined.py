"""Resolve Constants and initializers that share a name.

ONNX forbids duplicate names, but tools that patch a model by appending a Constant rely on what ONNX Runtime
does: every consumer gets the last definition, wherever it is in the graph. In a function, each consumer gets
the latest definition before it.
"""

from __future__ import annotations

from collections.abc import Iterable

from viewer.ir import Graph, Value


def superseded(graph: Graph) -> dict[Value, Value]:
    """Map each constant that is never read to the later constant of the same name that replaces it."""
    rivals: dict[str, list[Value]] = {}
    for value in graph.values if graph.top.kind != "function" else ():
        rivals.setdefault(value.name, []).append(value)
    return {
        value: values[-1]
        for name, values in rivals.items()
        if name and all(map(_is_constant, values))
        for value in values[:-1]
    }


def read_last_constants(graph: Graph) -> bool:
    """Connect the consumers of each superseded constant to its replacement. Return True if any exist."""
    winners = superseded(graph)
    for value, winner in winners.items():
        for node, slot in value.uses:
            node.inputs[slot] = winner
        winner.uses = sorted([*value.uses, *winner.uses], key=lambda use: (use.node.index, use.slot))
        value.uses = []
    for inner in graph.with_nested() if winners else ():
        inner.outputs = [winners.get(value, value) for value in inner.outputs]
        inner.captures = _replaced(inner.captures, winners)
        for node in inner.nodes:
            node.captures = _replaced(node.captures, winners)
    return bool(winners)


def _replaced(values: Iterable[Value], winners: dict[Value, Value]) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(winners.get(value, value) for value in values))


def _is_constant(value: Value) -> bool:
    if node := value.producer:
        return node.is_constant
    return value.initializer is not None and not value.is_input
