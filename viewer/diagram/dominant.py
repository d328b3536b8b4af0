"""Finds the If, Loop or call that holds most of a model, and the body of it that the first screen shows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from viewer.grouping.folding import Folding
from viewer.ir import CallStack, Graph, Instance, Node

_FEWEST_NODES = 20
"""Fewer nodes than this are shown inside the graph around them."""
_BODY_TO_REST = 4
"""A body is shown alone if it has this many times the nodes around it, which are then only a wrapper."""
_DEEPEST = 24

Body = Instance[Graph]


class Dominance:
    def __init__(self, main: Graph, folding: Folding) -> None:
        self._main, self._folding = main, folding
        self._sizes: dict[Graph, int] = {}
        self._holders: dict[Graph, Node | None] = {}

    @cached_property
    def wraps_model(self) -> bool:
        """Whether the main graph is only a wrapper, so that the first screen shows a body instead."""
        return bool(self.alternatives(Instance(self._main, ())))

    def holder(self, graph: Graph) -> Node | None:
        """Return the node whose bodies hold most of a graph's nodes, if they hold many."""
        if graph not in self._holders:
            holders = [node for node in graph.nodes if node.subgraphs or node.function is not None]
            node = max(holders, key=self._held, default=None)
            held = self._held(node) if node else 0
            self._holders[graph] = node if held >= _FEWEST_NODES and 2 * held > self._size(graph) else None
        return self._holders[graph]

    def alternatives(self, outer: Body) -> list[Body]:
        """Return the bodies that can each be shown in place of a graph, if it only wraps them."""
        node = self.holder(outer.part)
        if node is None or len(outer.calls) >= _DEEPEST:
            return []
        if node.function is not None and any(call.function is node.function for call in outer.calls):
            return []
        bodies = bodies_of(node, outer.calls)
        rest = self._size(outer.part) - self._held(node) - 1
        return bodies if max(self._size(body.part) for body in bodies) >= _BODY_TO_REST * rest else []

    def first(self, is_taken: Callable[[Body], bool]) -> Body:
        """Return the graph of the first screen. Of several bodies, it is the taken or else the largest."""
        shown = Instance(self._main, ())
        while bodies := self.alternatives(shown):
            shown = max(bodies, key=lambda body: (is_taken(body), self._size(body.part)))
        return shown

    def stands_for_model(self, body: Body) -> bool:
        """Tell whether every graph around a body only wraps it."""
        while (outer := _outer(body)) is not None:
            if body not in self.alternatives(outer):
                return False
            body = outer
        return body.part is self._main

    def switchable(self, shown: Body) -> list[Body]:
        """Return the bodies that the page offers to switch between while it shows a graph."""
        if not self.wraps_model or not self.stands_for_model(shown):
            return []
        bodies = self.alternatives(shown)
        while len(bodies) < 2 and (outer := _outer(shown)) is not None:
            siblings = self.alternatives(outer)
            bodies, shown = siblings if len(siblings) > 1 else bodies or siblings, outer
        return bodies

    def _held(self, node: Node, depth: int = 0) -> int:
        return sum(self._size(body.part, depth + 1) for body in bodies_of(node, ()))

    def _size(self, graph: Graph, depth: int = 0) -> int:
        """Count the drawn nodes of a graph and of the bodies in it."""
        if graph not in self._sizes:
            drawn = [node for node in graph.nodes if node not in self._folding.hidden]
            self._sizes[graph] = len(drawn)  # A function that calls itself finds this count.
            if depth < _DEEPEST:
                holders = [node for node in drawn if node.subgraphs or node.function is not None]
                self._sizes[graph] = len(drawn) + sum(self._held(node, depth) for node in holders)
        return self._sizes[graph]


def bodies_of(node: Node, calls: CallStack) -> list[Body]:
    if node.subgraphs or node.function is None:
        graphs = sorted(node.subgraphs, key=lambda graph: graph.parent_attribute != "then_branch")
        return [Instance(graph, calls) for graph in graphs]
    return [Instance(node.function, (*calls, node))]


def _outer(body: Body) -> Body | None:
    graph, calls = body
    if graph.parent is not None:
        return Instance(graph.parent.graph, calls)
    return Instance(calls[-1].graph, calls[:-1]) if calls else None
