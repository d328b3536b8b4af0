"""Finds the nodes upstream or downstream of a part, or between two parts.

`static/js/find/trace.js` does the same in the page, and the two must agree.
"""

from __future__ import annotations

from collections import defaultdict

from viewer.grouping import Structure
from viewer.ir import CallStack, Graph, Keys, Model, Node, Value
from viewer.ir.crossings import CrossingEnd, Crossings


def traced(model: Model, keys: Keys, structure: Structure, trace: tuple[str, ...]) -> set[Node] | None:
    """Return the nodes of the trace ("up", key), ("down", key) or ("between", key, key), and their
    containers.

    Return None if a key names nothing. If no path joins two parts, the trace has only those parts.
    """
    instances = traced_instances(model, keys, structure, trace)
    if instances is None:
        return None
    nodes = {part for part, _ in instances if isinstance(part, Node)}
    graphs = {part.graph for part, _ in instances}
    for calls in {calls for _, calls in instances}:
        nodes.update(calls)
        graphs.update(call.graph for call in calls)
    for graph in graphs:
        holder = graph.parent
        while holder is not None:
            nodes.add(holder)
            holder = holder.graph.parent
    return nodes


def traced_instances(
    model: Model, keys: Keys, structure: Structure, trace: tuple[str, ...]
) -> set[CrossingEnd] | None:
    """Return the nodes and values that a trace passes through, each with its call stack."""
    if not trace or len(trace) != {"up": 2, "down": 2, "between": 3}.get(trace[0]):
        return None
    crossings = Crossings(model)
    ends = [_inside(crossings, keys, structure, key) for key in trace[1:]]
    if not all(ends):
        return None
    if trace[0] != "between":
        return _reach(crossings, ends[0], up=trace[0] == "up")
    for first, last in (ends, ends[::-1]):
        if found := _reach(crossings, first, up=False) & _reach(crossings, last, up=True):
            return found
    return {*ends[0], *ends[1]}


def _inside(crossings: Crossings, keys: Keys, structure: Structure, key: str) -> list[CrossingEnd]:
    """Return the value that a key names, or all the nodes inside the part that it names, at any depth."""
    nodes: list[tuple[Node, CallStack]] = []
    if place := keys.find(key):
        part, calls = place
        if isinstance(part, Value):
            return [(part, calls)]
        nodes = [(node, calls) for node in (part.nodes if isinstance(part, Graph) else [part])]
    elif found := structure.find(key):
        nodes = [(node, found[1]) for node in found[0].nodes()]
    for node, calls in nodes:
        if node.subgraphs:
            nodes += [(inner, calls) for graph in node.subgraphs for inner in graph.nodes]
        elif node.function is not None and (node, calls) in crossings.entered:
            nodes += [(inner, (*calls, node)) for inner in node.function.nodes]
    return [*nodes]


def _reach(crossings: Crossings, starts: list[CrossingEnd], *, up: bool) -> set[CrossingEnd]:
    links: dict[CrossingEnd, list[CrossingEnd]] = defaultdict(list)
    for source, target in crossings.links:
        links[target if up else source].append(source if up else target)

    def values(node: Node, calls: CallStack) -> list[CrossingEnd]:
        return [(value, calls) for value in (node.inputs if up else node.outputs) if value]

    seen = set(starts)
    for part, calls in starts:
        if isinstance(part, Node):
            seen.update(values(part, calls))
    waiting = list(seen)
    while waiting:
        part, calls = instance = waiting.pop()
        onward: list[CrossingEnd]
        if isinstance(part, Value):
            nodes = [part.producer] if up else [use.node for use in part.uses]
            onward = [(node, calls) for node in nodes if node and (node, calls) not in crossings.entered]
        else:
            onward = [] if instance in crossings.entered else values(part, calls)
        for found in (*onward, *links.get(instance, ())):
            if found not in seen:
                seen.add(found)
                waiting.append(found)
    return seen
