"""Sort nodes topologically, so that producers come before their consumers."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.ir import Graph, Node


def sort_nodes(graph: Graph) -> list[Node]:
    """Sort the nodes topologically, keeping file order where possible.

    The edge that closes a cycle is ignored.
    """
    ordered: list[Node] = []
    seen: set[Node] = set()
    for first in graph.nodes:
        if first in seen:
            continue
        seen.add(first)
        stack = [(first, _producers(first))]
        while stack:
            node, producers = stack[-1]
            needed = next((producer for producer in producers if producer not in seen), None)
            if needed is None:
                ordered.append(node)
                stack.pop()
            else:
                seen.add(needed)
                stack.append((needed, _producers(needed)))
    return ordered


def _producers(node: Node) -> Iterator[Node]:
    for value in (*node.inputs, *node.captures, *node.former_reads):
        if value is not None and value.producer is not None and value.graph is node.graph:
            yield value.producer
