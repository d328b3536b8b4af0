"""Copies of a model that mean the same, and a short form of a comparison."""

import copy
import random
from itertools import count

from tests.build import save
from viewer.analysis.diff import compare
from viewer.reader import read


def graphs_of(proto):
    graphs = [proto.graph, *proto.functions]
    for graph in graphs:
        for node in graph.node:
            for attribute in node.attribute:
                graphs += [attribute.g] if attribute.HasField("g") else attribute.graphs
    return graphs


def disguised(proto, seed=0):
    """Every node and value has another name, and nodes and initializers another order.

    Half of the nodes take each other's names, so that names mislead.
    """
    proto, generator = copy.deepcopy(proto), random.Random(seed)
    names, numbers = {"": ""}, count()
    graphs = graphs_of(proto)
    labels = [
        node.name if generator.random() < 0.5 else f"op{next(numbers)}" for g in graphs for node in g.node
    ]
    generator.shuffle(labels)

    def renamed(name):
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


def compared(old, new, folder, **options):
    return compare(read(save(old, folder, "old.onnx")), read(save(new, folder, "new.onnx")), **options)


def told(found):
    """Whatever is not empty. Old names stand for changed parts, since new ones may be disguised."""
    parts = {
        "added": [node.op_type for node in found.added],
        "removed": [node.name or node.op_type for node in found.removed],
        "changed": [
            (change.old.name or change.old.op_type, *(each.name for each in change.differences))
            for change in found.changed
        ],
        "weights": [change.old.name for change in found.weights_changed],
        "weights_added": len(found.weights_added),
        "weights_removed": [value.name for value in found.weights_removed],
        "model": [(each.kind, each.name, each.old, each.new) for each in found.differences],
    }
    return {name: part for name, part in parts.items() if part}
