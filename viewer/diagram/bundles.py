"""Chooses the values that are drawn as one edge wherever they run side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

from viewer.diagram.layout_node import InputEdge, LayoutNode, Wire, walk

_FEWEST = 4
"""Fewer values with a single consumer keep their own edges, which show their types."""

T = TypeVar("T")


def mark_bundles(top: list[LayoutNode]) -> None:
    """Set each wire's bundle.

    Bundles are the values that the same closed groups read, those that the instances of a repeat group share,
    and those of a stack of inputs or outputs. A later kind takes its values from an earlier one.
    """
    closed = [box for box in walk(top) if box.children is None]
    consumers: dict[Wire, dict[LayoutNode, None]] = {}
    for box in closed:
        for wire in box.writes:
            wire.bundle, wire.producer = None, box
        for edge in box.reads:
            consumers.setdefault(edge.wire, {})[box] = None
    alike: dict[tuple[LayoutNode, ...], list[Wire]] = {}
    for wire, boxes in consumers.items():
        if all(box.kind == "group" for box in boxes):
            alike.setdefault(tuple(boxes), []).append(wire)
    bundles = [wires for boxes, wires in alike.items() if len(wires) >= (_FEWEST if len(boxes) == 1 else 2)]
    for box in walk(top):
        if box.picker and box.children:
            readers = Counter(edge.wire for instance in box.children for edge in instance.reads)
            bundles.append([edge.wire for edge in box.reads if readers[edge.wire] > 1])
    for box in closed:
        if box.stacked and box.kind in ("input", "output"):
            bundles += [[edge.wire for edge in box.reads], list(box.writes)]
    for number, wires in enumerate(wires for wires in bundles if len(wires) > 1):
        for wire in wires:
            wire.bundle = number


def bundle_of(wire: Wire) -> object:
    """Return an object that only the wires of one bundle share."""
    return wire if wire.bundle is None else wire.bundle


def by_bundle(wires: Iterable[Wire]) -> list[tuple[Wire, ...]]:
    return [tuple(group) for group in _grouped(dict.fromkeys(wires), bundle_of)]


def join_edges(edges: list[InputEdge]) -> InputEdge:
    """Make one edge of several that have the same two ends."""
    wires = tuple(dict.fromkeys(wire for edge in edges for wire in edge.wires))
    if len(wires) == 1:
        return edges[0]._replace(dashed=all(edge.dashed for edge in edges))
    return InputEdge(wires[0], f"×{len(wires)}", 0, all(edge.dashed for edge in edges), wires)


def join_stubs(edges: list[InputEdge]) -> list[InputEdge]:
    """Give one stub to the values of a bundle that have the same producer, to which a click on it leads."""

    def identity(placed: tuple[int, InputEdge]) -> object:
        place, edge = placed
        return place if edge.wire.bundle is None or edge.operand else (edge.wire.bundle, edge.wire.producer)

    apart = [each for edge in edges for each in (_split(edge) if edge.members else [edge])]
    return [join_edges([edge for _, edge in group]) for group in _grouped(enumerate(apart), identity)]


def _split(edge: InputEdge) -> list[InputEdge]:
    return [InputEdge(wire, dashed=edge.dashed) for wire in edge.members]


def _grouped(things: Iterable[T], identity: Callable[[T], object]) -> Iterable[list[T]]:
    groups: dict[object, list[T]] = {}
    for thing in things:
        groups.setdefault(identity(thing), []).append(thing)
    return groups.values()
