"""The nodes that one operator replaces, and the values that cross their border."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from viewer.edit.changes import naming
from viewer.edit.changes.change import refusal
from viewer.errors import ViewerError
from viewer.grouping import Structure
from viewer.grouping.group import ancestor_in
from viewer.grouping.patterns.wiring import weight_shape
from viewer.grouping.roots import root_key
from viewer.ir import Keys, Model, Node, Value


class Subgraph(NamedTuple):
    nodes: list[Node]
    """In execution order."""
    inputs: list[Value]
    """The computed values and then the constants, each in the order in which they are first read."""
    outputs: list[Value]


def selected_nodes(model: Model, names: Iterable[str]) -> list[Node]:
    """Find nodes and groups by name or key. A group leaves out the folded nodes that others need too."""
    keys = Keys(model)
    structure = Structure(model, keys)
    named, grouped = list[Node](), list[Node]()
    for name in names:
        try:
            named.append(naming.find_node(model, name))
        except ViewerError as no_node:
            try:
                group = structure.find(root_key(model, keys, structure, name))
            except ViewerError as no_group:
                raise no_node if no_group.code == "no_such_part" else no_group from None
            if group is None:
                raise no_node from None
            grouped += group[0].nodes()
    inside = {*named, *grouped}
    while shared := {
        node
        for node in inside.intersection(grouped)
        if node in structure.folding.hidden and _leaves(node, inside)
    }:
        inside -= shared
    return [node for node in dict.fromkeys((*named, *grouped)) if node in inside]


def _leaves(node: Node, inside: set[Node]) -> bool:
    return any(_readers(value) - inside for value in node.outputs if value)


def _readers(value: Value) -> set[Node]:
    return {ancestor_in(value.graph, use.node) for use in value.uses}


def subgraph_of(selected: Iterable[Node]) -> Subgraph:
    """Raise an error unless one node can take the place of these. Constants become its inputs."""
    inside = {node for node in selected if not node.is_constant}
    if not inside:
        raise refusal("Name the nodes or the group to replace. To change a constant, set its value.")
    graph, *others = {node.graph for node in inside}
    if others:
        raise refusal("These nodes are in different graphs. Replace the nodes of one graph at a time.")
    is_sorted = graph.sorted_nodes == graph.nodes
    order = sorted(inside, key=lambda node: node.index) if is_sorted else graph.sorted_nodes
    nodes = [node for node in order if node in inside]
    read = dict.fromkeys(value for node in nodes for value in (*node.inputs, *node.captures) if value)
    made = [value for node in nodes for value in node.outputs if value]
    _require_convex(inside, made, is_sorted)
    outputs = [value for value in made if value in graph.outputs or _readers(value) - inside]
    for value in (value for value in outputs if value in read):
        reader = min(_readers(value) - inside, key=lambda node: node.index, default=None)
        use = f"read by {naming.node_text(reader)}" if reader else "an output of the graph"
        raise refusal(f"The inner value {value.name} is also {use}, so its node must stay.")
    inputs = [value for value in read if value.producer not in inside]
    inputs.sort(
        key=lambda value: (
            weight_shape(value) is not None or bool(value.producer and value.producer.is_constant)
        )
    )
    return Subgraph(nodes, inputs, outputs or [value for value in made if value not in read])


def _require_convex(inside: set[Node], made: list[Value], is_sorted: bool) -> None:
    """Raise an error if a path leaves the nodes and comes back, since one node would then be in a cycle."""
    last = max(node.index for node in inside)
    pending = sorted(
        {node for value in made for node in _readers(value)} - inside, key=lambda node: node.index
    )
    seen = set(pending)
    for node in pending:
        if is_sorted and node.index > last:
            continue
        readers = {reader for value in node.outputs if value for reader in _readers(value)}
        if readers & inside:
            raise refusal(
                "The nodes are not convex: a path leaves them and comes back through "
                f"{naming.node_text(node)}."
            )
        pending += readers - seen
        seen |= readers
