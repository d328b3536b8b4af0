"""Gives each extracted value a unique name, because the original may repeat or shadow names."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Container, Iterable

from viewer.edit.extract.region import Region
from viewer.ir import Graph, Node, Value


def free_name(name: str, taken: Container[str]) -> str:
    found, number = name, 1
    while not found or found in taken:
        number += 1
        found = f"{name}_{number}"
    return found


def name_values(region: Region, nodes: list[Node]) -> dict[Value, str]:
    """Name all values. Inputs and outputs have priority, and sibling subgraphs may share names."""
    names: dict[Value, str] = {}

    def add(values: Iterable[Value | None], scope: ChainMap[str, None]) -> ChainMap[str, None]:
        new = [value for value in dict.fromkeys(values) if value and value not in names]
        clashing = []
        for value in new:
            if value.name and value.name not in scope:
                names[value], scope[value.name] = value.name, None
            else:
                clashing.append(value)
        for value in clashing:
            names[value] = free_name(value.name, scope)
            scope[names[value]] = None
        return scope

    made = (value for node in nodes for value in node.outputs)
    top = add((*region.inputs, *region.outputs, *region.weights, *made), ChainMap())
    pending = [(body, top) for node in nodes for body in node.subgraphs]
    for graph, outer in pending:
        scope = outer.new_child()
        for value in _fixed_ports(graph):
            names[value], scope[value.name] = value.name, None
        add(graph.values, scope)
        pending += [(body, scope) for node in graph.nodes for body in node.subgraphs]
    names.update({formal: names.get(actual, "") if actual else "" for formal, actual in region.given.items()})
    return names


def _fixed_ports(graph: Graph) -> list[Value]:
    """List the subgraph ports that keep their names, since operators such as BeamSearch need them."""
    if graph.parent is None or not graph.parent.domain:
        return []
    return [value for value in (*graph.inputs, *graph.outputs) if value.graph is graph]
