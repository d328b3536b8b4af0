"""Finds the nodes and weights that a cut holds, and the values that cross its boundary."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from viewer.edit.changes.change import refusal
from viewer.ir import CallStack, Graph, Node, Value


class Selection(NamedTuple):
    graph: Graph
    calls: CallStack
    nodes: set[Node]
    """Empty means all nodes between the inputs and the outputs."""
    inputs: list[Value]
    outputs: list[Value]
    folded: set[Node]
    """The nodes that compute weights and shapes. They are included wherever they are needed."""
    is_path: bool
    """If true, only the ends of the path become outputs, and not every value that is used elsewhere."""


@dataclass(eq=False)
class Region:
    graph: Graph
    calls: CallStack
    inputs: list[Value]
    outputs: list[Value] = field(default_factory=list)
    nodes: set[Node] = field(default_factory=set)
    weights: list[Value] = field(default_factory=list)
    """An input with a default is in both `inputs` and `weights`."""
    given: dict[Value, Value | None] = field(default_factory=dict)
    """For each function input, the constant that the call passes, or None if the call omits the input."""


def region_of(selection: Selection) -> Region:
    chosen = selection.nodes or _between(selection)
    region = Region(selection.graph, selection.calls, selection.inputs[:])
    region.given = _given(selection)
    region.outputs = selection.outputs or outputs_of(selection, chosen)
    if not region.outputs:
        raise refusal("That part of the model has no outputs. Name the values at which the cut ends.")
    seen, pending, border = set(selection.inputs), region.outputs[:], []
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        if value in region.given:
            pending += filter(None, [region.given[value]])
        elif (node := value.producer) and (node in chosen or _comes_along(node, selection)):
            region.nodes.add(node)
            pending += _reads(node)
        else:
            if value.initializer:
                region.weights.append(value)
            if not value.initializer or value.is_input:
                border.append(value)
    if not region.nodes:
        names = ", ".join(value.name for value in region.outputs)
        raise refusal(f"No node of the cut leads to {names}. Check that it starts before it ends.")
    region.inputs += sorted(border, key=lambda value: value.index)
    region.weights.sort(key=lambda value: value.index)
    return region


def _reads(node: Node) -> Iterator[Value]:
    return filter(None, (*node.inputs, *node.captures))


def _comes_along(node: Node, selection: Selection) -> bool:
    return node in selection.folded or node.is_constant


def entering_values(selection: Selection) -> list[Value]:
    """List the data that the selected nodes read, except what is computed from their own outputs."""
    graph, nodes = selection.graph, selection.nodes
    made = [value for node in nodes for value in node.outputs if value]
    kept = nodes | downstream_nodes(graph, made) | _constant_nodes(graph)
    given, entering = _given(selection), []
    pending = [value for node in graph.sorted_nodes if node in nodes for value in _reads(node)]
    seen: set[Value] = set()
    for value in pending:
        if value in seen or value in given or value.initializer or value.producer in kept:
            continue
        seen.add(value)
        if value.producer and _comes_along(value.producer, selection):
            pending += _reads(value.producer)
        else:
            entering.append(value)
    return entering


def _between(selection: Selection) -> set[Node]:
    """Return the nodes that the outputs may depend on: all nodes, if the cut starts at the graph's inputs."""
    graph = selection.graph
    if selection.outputs and all(value.is_input for value in selection.inputs):
        return set(graph.nodes)
    return downstream_nodes(graph, selection.inputs) | _constant_nodes(graph)


def downstream_nodes(graph: Graph, starts: list[Value]) -> set[Node]:
    reached: set[Value | None] = set(starts)
    nodes = set()
    for node in graph.sorted_nodes:
        if not reached.isdisjoint(_reads(node)):
            nodes.add(node)
            reached.update(node.outputs)
    return nodes


def _constant_nodes(graph: Graph) -> set[Node]:
    fed = [value for value in (*graph.values, *graph.captures) if not value.initializer]
    starts = [value for value in fed if value.producer is None or value.graph is not graph]
    return set(graph.nodes) - downstream_nodes(graph, starts)


def outputs_of(selection: Selection, chosen: set[Node]) -> list[Value]:
    graph = selection.graph
    if not selection.nodes:
        chosen = downstream_nodes(graph, selection.inputs)
    results = [value for value in dict.fromkeys(graph.outputs) if value.producer in chosen]
    if results and not selection.nodes:
        return results
    inside = {value for node in chosen for value in _reads(node)}
    outside: set[Value] = set()
    for node in reversed(graph.sorted_nodes):
        if node in chosen:
            continue
        # A shape computation that the cut itself uses counts as a consumer inside the cut.
        if node in selection.folded and not inside.isdisjoint(node.outputs):
            inside.update(_reads(node))
        else:
            outside.update(_reads(node))
    leaving = []
    for node in graph.sorted_nodes:
        if node in chosen:
            made = [value for value in node.outputs if value]
            is_end = inside.isdisjoint(made)
            wanted = [value for value in made if value in outside or value in results]
            if is_end or not selection.is_path:
                leaving += wanted or (made if is_end else [])
    return list(dict.fromkeys([*results, *leaving]))


def _given(selection: Selection) -> dict[Value, Value | None]:
    given: dict[Value, Value | None] = {}
    for call in selection.calls:
        for slot, formal in enumerate(call.function.inputs if call.function else ()):
            actual = call.inputs[slot] if slot < len(call.inputs) else None
            if actual in given:
                given[formal] = given[actual]
            elif actual is None or _is_constant(actual, selection):
                given[formal] = actual
    return {formal: actual for formal, actual in given.items() if formal not in selection.inputs}


def _is_constant(value: Value, selection: Selection) -> bool:
    pending, seen = [value], {value}
    for each in pending:
        if each.producer and _comes_along(each.producer, selection):
            pending += set(_reads(each.producer)) - seen
            seen.update(_reads(each.producer))
        elif not each.initializer:
            return False
    return True
