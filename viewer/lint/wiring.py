"""Reports undefined and duplicate names, cycles, and nodes that are out of order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from viewer.formats.onnx.redefined import superseded
from viewer.ir import Graph, Model, Node, Value
from viewer.ir.text import counted
from viewer.lint.finding import Finding, found, quoted

T = TypeVar("T", bound=Hashable)


def wiring_findings(model: Model) -> Iterator[Finding]:
    names = {graph: _by_name(graph) for graph in model.graphs}
    for graph in model.graphs:
        yield from _undefined(graph)
        yield from _defined_twice(graph, names)
        yield from _order(graph)
        yield from _node_names(graph)
    yield from _recursion(model)


def _by_name(graph: Graph) -> dict[str, list[Value]]:
    names: dict[str, list[Value]] = {}
    for value in graph.values:
        if value.name and not value.is_undefined:
            names.setdefault(value.name, []).append(value)
    return names


def _undefined(graph: Graph) -> Iterator[Finding]:
    outputs = set(graph.outputs)
    for value in graph.values:
        if not value.is_undefined:
            continue
        if value.uses:
            message = f"{quoted(value.name)} is read, but no node, weight or input has that name."
            yield found("undefined-input", message, value, *(use.node for use in value.uses))
        if value in outputs:
            message = f"The output {quoted(value.name)} is made by no node, weight or input."
            yield found("undefined-output", message, value, *filter(None, [graph.parent]))
    for value in graph.outputs if graph.parent else ():
        if value.graph is not graph and graph.parent:
            message = f"A nested graph gives the outer value {quoted(value.name)} directly as its output."
            yield found("undefined-output", message, graph.parent, fix="Pass it through an Identity there.")


def _defined_twice(graph: Graph, names: dict[Graph, dict[str, list[Value]]]) -> Iterator[Finding]:
    overruled = superseded(graph) if len(names[graph]) < len(graph.values) else {}
    for name, values in names[graph].items():
        if len(values) > 1:
            producers = [value.producer for value in values if value.producer]
            are_weights = all(value.initializer is not None for value in values)
            message = f"{quoted(name)} is defined {len(values)} times in one graph."
            if values[0] in overruled:
                message += " ONNX Runtime uses the last definition everywhere."
            yield found(
                "duplicate-value", message, *values, *producers, severity="warning" if are_weights else None
            )
        producer, holder = values[-1].producer, graph.parent
        while producer and holder:
            outer = names[holder.graph].get(name, ())
            if any(value.producer is None or value.producer.index < holder.index for value in outer):
                message = f"{quoted(name)} is made in a nested graph, though an outer value has that name."
                yield found("duplicate-value", message, producer)
                break
            holder = holder.graph.parent


def _producers(node: Node) -> list[Node]:
    reads = (*node.inputs, *node.captures)
    return [value.producer for value in reads if value and value.producer and value.graph is node.graph]


def _order(graph: Graph) -> Iterator[Finding]:
    early = [
        node for node in graph.nodes if any(producer.index >= node.index for producer in _producers(node))
    ]
    if not early:
        return
    cyclic: set[Node] = set()
    for cycle in _cycles(graph.nodes, _producers):
        cyclic.update(cycle)
        message = f"A cycle of {counted(len(cycle), 'node')}: none can run before its own result exists."
        yield found("cycle", message, *sorted(cycle, key=lambda node: node.index))
    if early := [node for node in early if node not in cyclic]:
        message = (
            "The file lists a node before one that it reads. ONNX Runtime sorts them itself; "
            "onnx.checker and many converters refuse the model."
        )
        yield found("unsorted-nodes", message, *early)


def _node_names(graph: Graph) -> Iterator[Finding]:
    counts = Counter(node.name for node in graph.nodes if node.name)
    sharing: dict[str, list[Node]] = {}
    for node in graph.nodes:
        if counts[node.name] > 1:
            sharing.setdefault(node.name, []).append(node)
    for name, nodes in sharing.items():
        # ONNX Runtime turns Constants into weights, and renames the nodes of a function.
        is_fatal = graph.top.kind != "function" and sum(node.op_type != "Constant" for node in nodes) > 1
        message = f"{len(nodes)} nodes are named {quoted(name)}."
        if is_fatal:
            yield found("duplicate-node-name", f"{message} ONNX Runtime refuses that.", *nodes)
        else:
            yield found("duplicate-node-name", message, *nodes, severity="warning")


def _recursion(model: Model) -> Iterator[Finding]:
    calls = {
        graph: [node for body in graph.with_nested() for node in body.nodes if node.function]
        for graph in model.graphs
        if graph.kind == "function"
    }
    for cycle in _cycles(
        list(calls), lambda graph: [node.function for node in calls[graph] if node.function]
    ):
        members = set(cycle)
        closing = [node for graph in cycle for node in calls[graph] if node.function in members]
        message = f"The function {quoted(cycle[0].name)} ends up calling itself, which ONNX forbids."
        yield found("recursive-function", message, *closing)


def _cycles(items: Sequence[T], following: Callable[[T], Iterable[T]]) -> Iterator[list[T]]:
    """Yield the strongly connected components that contain a cycle, by an iterative Tarjan's algorithm."""
    rank: dict[T, int] = {}
    low: dict[T, int] = {}
    waiting: list[T] = []
    for first in items:
        if first in rank:
            continue
        rank[first] = low[first] = len(rank)
        path = [(first, iter(following(first)), len(waiting))]
        waiting.append(first)
        while path:
            item, nexts, start = path[-1]
            for other in nexts:
                if other not in rank:
                    rank[other] = low[other] = len(rank)
                    path.append((other, iter(following(other)), len(waiting)))
                    waiting.append(other)
                    break
                low[item] = min(low[item], low[other])
            else:
                path.pop()
                if low[item] < rank[item]:
                    low[path[-1][0]] = min(low[path[-1][0]], low[item])
                    continue
                members, waiting[start:] = waiting[start:], []
                low.update(dict.fromkeys(members, len(items)))  # Done: nothing leads back through them.
                if len(members) > 1 or item in following(item):
                    yield members
