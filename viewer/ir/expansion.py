"""Limits on expanding function calls. Nested calls can make a small file expand to any number of nodes."""

from __future__ import annotations

import math

from viewer.ir.graph import Graph, Model

DEEPEST_CALL = 64
_LEAST_ROOM, _ROOM_PER_NODE, _MOST_ROOM = 5000, 200, 2_000_000
_RUNAWAY_FACTOR, _RUNAWAY_ROOM = 10, 200


def expanded_sizes(tops: list[Graph], deepest: float = math.inf) -> dict[Graph, float]:
    """Count the nodes of each graph, and of each function that it reaches, with every call inlined.

    The count is infinite if a function is recursive, or if its calls nest deeper than `deepest`.
    """
    sizes: dict[Graph, float] = {}
    waiting = [(top, 0, False) for top in reversed(tops)]
    while waiting:
        graph, depth, callees_done = waiting.pop()
        if graph in sizes and not callees_done:
            continue
        nodes = [node for body in graph.with_nested() for node in body.nodes]
        called = [node.function for node in nodes if node.function]
        if callees_done:
            sizes[graph] = len(nodes) + sum((sizes[callee] for callee in called), 0.0)
        else:
            sizes[graph] = math.inf  # A recursive call sees this value.
            if depth <= deepest:
                waiting.append((graph, depth, True))
                waiting += [(callee, depth + 1, False) for callee in dict.fromkeys(called)]
    return sizes


def room_for_calls(model: Model) -> int:
    """Return how many nodes an analysis may visit again because their function is called again.

    The budget grows with the file, and is enough for a layer that is called 200 times. If the calls expand
    far beyond it, the budget is small instead: a larger sample of the calls would tell nothing more.
    """
    tops = [graph for graph in model.graphs if graph.parent is None]
    room = min(_LEAST_ROOM + _ROOM_PER_NODE * len(model.nodes), _MOST_ROOM)
    if len(tops) > 1 and max(expanded_sizes(tops, DEEPEST_CALL).values()) > _RUNAWAY_FACTOR * room:
        return _RUNAWAY_ROOM + len(model.nodes)
    return room


def expandable_functions(model: Model, top: Graph) -> list[Graph]:
    """List the functions that `top` reaches, except those that are recursive or expand too much."""
    most = len(model.nodes) + model.room_for_calls
    sizes = expanded_sizes([top], DEEPEST_CALL)
    return [graph for graph, size in sizes.items() if graph is not top and size <= most]
