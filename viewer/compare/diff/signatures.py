"""Hashes that describe a vertex by its surroundings. They do not depend on names or on the file's order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter

from viewer.compare.diff.network import Edge, Vertex

Hashes = dict[Vertex, int]
Edges = Callable[[Vertex], list[Edge]]

SOURCES: Edges = attrgetter("sources")
CONSUMERS: Edges = attrgetter("consumers")
_ROUNDS = 3


def add_signatures(vertices: list[Vertex]) -> None:
    """Set these hashes on each vertex:

    - `own`: its label, with the large weights that it reads;
    - `near`: its form, with the kinds of its neighbours and the types of its weights;
    - `above`: everything upstream of it;
    - `below`: everything downstream of it;
    - `outline`: everything downstream of it, ignoring the values of weights;
    - `colour`: everything that it is connected to, as in graph colour refinement.
    """
    for vertex in vertices:
        large = [edge[1].label for edge in vertex.sources if is_distinctive(edge[1])]
        vertex.own = hash((vertex.label, *sorted(large))) if large else vertex.label
        sources = sorted(
            [(tag, other.form if other.content else other.kind) for tag, other in vertex.sources]
        )
        consumers = sorted([(tag, other.kind) for tag, other in vertex.consumers])
        vertex.near = hash((vertex.form, *sources, 0, *consumers))
    first, rest = _topological_order(vertices, SOURCES, CONSUMERS)
    last, cyclic = _topological_order(rest, CONSUMERS, SOURCES)

    def down(start: Hashes) -> Hashes:
        return _sweep(start, first, cyclic, reversed(last), SOURCES)

    def up(start: Hashes) -> Hashes:
        return _sweep(start, last, cyclic, reversed(first), CONSUMERS)

    above = down({vertex: vertex.label for vertex in vertices})
    below = up({vertex: vertex.own for vertex in vertices})
    outline = up({vertex: _with_weight_types(vertex) for vertex in vertices})
    colour = up(above)
    for _ in range(_ROUNDS):
        colour = up(down(colour))
    for vertex in vertices:
        vertex.above, vertex.below = above[vertex], below[vertex]
        vertex.outline, vertex.colour = outline[vertex], colour[vertex]


def is_distinctive(vertex: Vertex) -> bool:
    """Tell whether a vertex is a weight whose values are unlikely to occur elsewhere by chance."""
    return vertex.content is not None and vertex.content.digest is not None and vertex.content.is_large


def _with_weight_types(vertex: Vertex) -> int:
    return hash((vertex.form, *[other.form for _, other in vertex.sources if other.content]))


def _topological_order(
    vertices: list[Vertex], before: Edges, after: Edges
) -> tuple[list[Vertex], list[Vertex]]:
    """Return the vertices that can be sorted topologically, in order, and those that a cycle blocks."""
    waiting = dict.fromkeys(vertices, 0)
    for vertex in vertices:
        waiting[vertex] = sum([other in waiting for _, other in before(vertex)])
    ordered = [vertex for vertex in vertices if not waiting[vertex]]
    for vertex in ordered:
        for _, other in after(vertex):
            if other in waiting:
                waiting[other] -= 1
                if not waiting[other]:
                    ordered.append(other)
    return ordered, [vertex for vertex in vertices if waiting[vertex]]


def _sweep(
    start: Hashes, early: Iterable[Vertex], cyclic: list[Vertex], late: Iterable[Vertex], edges: Edges
) -> Hashes:
    """Combine each vertex's hash with its neighbours' hashes.

    Vertices on cycles are updated once, together.
    """
    hashes = dict(start)

    def mixed(vertex: Vertex) -> int:
        return hash((start[vertex], *sorted([(tag, hashes[other]) for tag, other in edges(vertex)])))

    for vertex in early:
        hashes[vertex] = mixed(vertex)
    hashes.update([(vertex, mixed(vertex)) for vertex in cyclic])
    for vertex in late:
        hashes[vertex] = mixed(vertex)
    return hashes
