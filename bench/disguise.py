"""Copies of a model that mean the same."""

import copy
import random
from itertools import count
from typing import Any

from onnx import ModelProto


def graphs_of(proto: ModelProto) -> list[Any]:
    graphs: list[Any] = [proto.graph, *proto.functions]
    for graph in graphs:
        for node in graph.node:
            for attribute in node.attribute:
                graphs += [attribute.g] if attribute.HasField("g") else attribute.graphs
    return graphs


def disguised(proto: ModelProto, seed: int = 0, *, ports: bool = False) -> ModelProto:
    """Every node and inner value has another name, and nodes and initializers another order.

    Half of the nodes take each other's names, so that names mislead. With `ports`, the model's inputs
    and outputs are renamed too, which is a difference.
    """
    proto, generator = copy.deepcopy(proto), random.Random(seed)
    names, numbers = {"": ""}, count()
    if not ports:
        names |= {port.name: port.name for port in (*proto.graph.input, *proto.graph.output)}
    graphs = graphs_of(proto)
    labels = [
        node.name if generator.random() < 0.5 else f"op{next(numbers)}" for g in graphs for node in g.node
    ]
    generator.shuffle(labels)

    def renamed(name: str) -> str:
        return names.setdefault(name, f"renamed{len(names)}")

    for graph in reversed(graphs):
        for node in graph.node:
            node.name = labels.pop()
            node.input[:], node.output[:] = list(map(renamed, node.input)), list(map(renamed, node.output))
        named = list(graph.value_info)
        if hasattr(graph, "initializer"):
            named += [*graph.input, *graph.output, *graph.initializer]
            named += [sparse.values for sparse in graph.sparse_initializer]
            graph.initializer.sort(key=lambda _: generator.random())
        else:
            graph.input[:], graph.output[:] = (
                list(map(renamed, graph.input)),
                list(map(renamed, graph.output)),
            )
        for part in named:
            part.name = renamed(part.name)
        made = [name for node in graph.node for name in node.output if name]
        if len(made) == len(set(made)):  # Else the order says which definition a name means.
            graph.node.sort(key=lambda _: generator.random())
    return proto
