"""Hashes that describe a vertex by what surrounds it. None depends on names or on the file's order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter

from viewer.compare.diff.network import Edge, Vertex

Hashes = dict[Vertex, int]
Edges = Callable[[Vertex], list[Edge]]

SOURCES: Edges = attrgetter("sources")
READERS: Edges = attrgetter("readers")
_ROUNDS = 3


def add_signatures(vertices: list[Vertex]) -> None:
    """Sets, for each vertex:

    - `own`: its label, with the large weights that it reads;
    - `near`: its form, with the kinds of its neighbours and the types of its weights;
    - `above`: all that it is computed from;
    - `below`: all that is computed from it, and `outline`: the same without the weights' numbers;
    - `colour`: all that it is connected to, in any direction.
    """
    for vertex in vertices:
        large = [edge[1].label for edge in vertex.sources if is_telling(edge[1])]
        vertex.own = hash((vertex.label, *sorted(large))) if large else vertex.label
        sources = sorted(
            [(tag, other.form if other.content else other.kind) for tag, other in vertex.sources]
        )
        readers = sorted([(tag, other.kind) for tag, other in vertex.readers])
        vertex.near = hash((vertex.form, *sources, 0, *readers))
    first, rest = _peel(vertices, SOURCES, READERS)
    last, tangled = _peel(rest, READERS, SOURCES)

    def down(start: Hashes) -> Hashes:
        return _sweep(start, first, tangled, reversed(last), SOURCES)

    def up(start: Hashes) -> Hashes:
        return _sweep(start, last, tangled, reversed(first), READERS)

    above = down({vertex: vertex.label for vertex in vertices})
    below = up({vertex: vertex.own for vertex in vertices})
    outline = up({vertex: _with_weight_types(vertex) for vertex in vertices})
    colour = up(above)
    for _ in range(_ROUNDS):
        colour = up(down(colour))
    for vertex in vertices:
        vertex.above, vertex.below = above[vertex], below[vertex]
        vertex.outline, vertex.colour = outline[vertex], colour[vertex]


def is_telling(vertex: Vertex) -> bool:
    """Whether it is a weight whose numbers are unlikely to turn up elsewhere by chance."""
    return vertex.content is not None and vertex.content.digest is not None and vertex.content.is_large


def _with_weight_types(vertex: Vertex) -> int:
    return hash((vertex.form, *[other.form for _, other in vertex.sources if other.content]))


def _peel(vertices: list[Vertex], before: Edges, after: Edges) -> tuple[list[Vertex], list[Vertex]]:
    """Those that can be put in order, in order, and those that a cycle holds up."""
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
    start: Hashes, early: Iterable[Vertex], tangled: list[Vertex], late: Iterable[Vertex], edges: Edges
) -> Hashes:
    """Mixes into each hash those at the end of its edges. Cycles take one step, all at once."""
    hashes = dict(start)

    def mixed(vertex: Vertex) -> int:
        return hash((start[vertex], *sorted([(tag, hashes[other]) for tag, other in edges(vertex)])))

    for vertex in early:
        hashes[vertex] = mixed(vertex)
    hashes.update([(vertex, mixed(vertex)) for vertex in tangled])
    for vertex in late:
        hashes[vertex] = mixed(vertex)
    return hashes
