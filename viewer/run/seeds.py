"""Seeds random nodes, so that a run is repeatable and matching nodes of two models draw the same numbers.

Within a model no two nodes share a seed, so a copy that merges two random nodes still differs.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, helper

Seeds = dict[str, list[int]]
"""For each node of the main graph, by its first output: the seeds of the random nodes in it, in order."""

_RANDOM = frozenset(
    ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Multinomial", "Bernoulli")
)
_WHOLE_FLOATS = 2**24
_CONSUMER_DEPTH = 6
_Id = tuple[str, str, str]


class _RandomNode(NamedTuple):
    """One instance of a random node that has no seed."""

    top_node: str
    kind: str
    name: str
    consumers: int
    """A hash of the operators that follow the node. It is 0 if the node has no consumer."""


_MATCH_BY: tuple[Callable[[_RandomNode], Hashable], ...] = (
    lambda instance: instance,
    lambda instance: (instance.kind, instance.consumers),
    lambda instance: (instance.kind, instance.top_node, instance.name),
    lambda instance: (instance.kind, bool(instance.consumers)),
)


def seed_alike(old: ModelProto, new: ModelProto, seed: int = 0) -> None:
    """Gives matching random nodes of two models the same seed.

    A node that has a seed keeps it. Both models are changed in place, so pass copies.
    """
    for model, seeds in zip((old, new), choose_seeds([old, new], seed), strict=True):
        set_seeds(model, seeds)


def choose_seeds(models: Sequence[ModelProto], seed: int) -> list[Seeds]:
    """Chooses the seeds for one model, or for an old and a new one.

    The last model gets the same seeds as it would get alone.
    """
    *others, last = [list(_Walk(model).instances()) for model in models]
    numbers = _distinct(seed)
    given = [next(numbers) for _ in last]
    found = []
    for instances in others:
        partners = _partners(instances, last)
        drawn = [given[partners[at]] if at in partners else next(numbers) for at in range(len(instances))]
        found.append(_by_top_node(instances, drawn))
    return [*found, _by_top_node(last, given)]


def set_seeds(model: ModelProto, seeds: Seeds) -> None:
    """Writes the seeds into a model, which may have only some of the nodes.

    Each call of a function with random nodes gets its own copy of the function.
    """
    walk = _Walk(model, copies_functions=True)
    for top_node in model.graph.node if seeds else ():
        if numbers := seeds.get(_first_output(top_node)):
            for (node, _), number in zip(walk.inside(top_node, model.graph), numbers, strict=False):
                for unset in [each for each in node.attribute if each.name == "seed"]:
                    node.attribute.remove(unset)
                typed = number if node.op_type == "Dropout" else float(number)
                node.attribute.append(helper.make_attribute("seed", typed))


class _Walk:
    def __init__(self, model: ModelProto, copies_functions: bool = False) -> None:
        self._model, self._copies_functions = model, copies_functions
        self._functions = {(each.domain, each.name, each.overload): each for each in model.functions}
        self._drawing = _drawing(self._functions)

    def instances(self) -> Iterator[_RandomNode]:
        hashes: dict[int, tuple[object, dict[str, int]]] = {}
        for top_node in self._model.graph.node:
            for node, graph in self.inside(top_node, self._model.graph):
                if id(graph) not in hashes:  # Keeping the graph prevents reuse of its id.
                    hashes[id(graph)] = graph, _consumer_hashes(graph)
                kind, name = node.op_type.removesuffix("Like"), _first_output(node)
                yield _RandomNode(_first_output(top_node), kind, name, hashes[id(graph)][1].get(name, 0))

    def inside(
        self,
        node: NodeProto,
        graph: GraphProto | FunctionProto,
        calls: tuple[_Id, ...] = (),
        bound: frozenset[str] = frozenset(),
    ) -> Iterator[tuple[NodeProto, GraphProto | FunctionProto]]:
        """Yields the random nodes without a seed at or inside a node.

        `bound` names the attributes that the current call sets.
        """
        called = _called(node)
        if called in self._drawing and called not in calls:
            function, passed = self._functions[called], _set_attributes(node, bound)
            passed |= {each.name for each in function.attribute_proto}
            if self._copies_functions:
                self._model.functions.append(function)
                function = self._model.functions[-1]
                node.op_type = function.name = f"{function.name}.seeded.{len(self._model.functions)}"
            for each in function.node:
                yield from self.inside(each, function, (*calls, called), passed)
        elif is_random(node) and "seed" not in _set_attributes(node, bound):
            yield node, graph
        for body in _subgraphs(node):
            for each in body.node:
                yield from self.inside(each, body, calls, bound)


def _drawing(functions: dict[_Id, FunctionProto]) -> set[_Id]:
    """Returns the functions that contain a random node, or call a function that does."""
    callers: dict[_Id, list[_Id]] = defaultdict(list)
    found = []
    for key, function in functions.items():
        for node in nested_nodes(function.node):
            callers[_called(node)].append(key)
            found += [key] * is_random(node)
    for key in found:
        found += callers.pop(key, [])
    return set(found)


def _consumer_hashes(graph: GraphProto | FunctionProto) -> dict[str, int]:
    """Hashes the operators and outputs that follow each used value. Identity nodes are ignored."""
    same: dict[str, str] = {}
    for node in graph.node:
        if node.op_type == "Identity" and node.input and node.output:
            same[node.output[0]] = same.get(node.input[0], node.input[0])
    ends = [each if isinstance(each, str) else each.name for each in graph.output]
    uses = [(name, ("", at), "") for at, name in enumerate(ends)]
    for node in (each for each in nested_nodes(graph.node) if _first_output(each) not in same):
        uses += [(name, (node.op_type, at), _first_output(node)) for at, name in enumerate(node.input)]
    hashes: dict[str, int] = {}
    for _ in range(_CONSUMER_DEPTH):
        further, hashes = hashes, defaultdict(int)
        for name, consumer, result in uses:
            hashes[same.get(name, name)] += hash((consumer, further.get(result, 0)))
    return hashes


def _partners(instances: list[_RandomNode], others: list[_RandomNode]) -> dict[int, int]:
    """Pairs the positions of two lists one to one, by the strongest evidence first.

    Equal candidates are paired in their order.
    """
    partners: dict[int, int] = {}
    for key in _MATCH_BY:
        free, taken = defaultdict(list), set(partners.values())
        for at in reversed(range(len(others))):
            if at not in taken:
                free[key(others[at])].append(at)
        for at, instance in enumerate(instances):
            if at not in partners and free[key(instance)]:
                partners[at] = free[key(instance)].pop()
    return partners


def _distinct(seed: int) -> Iterator[int]:
    source, used = random.Random(seed), set()
    while True:
        if (number := source.randrange(1, _WHOLE_FLOATS)) not in used:
            used.add(number)
            yield number


def _by_top_node(instances: list[_RandomNode], numbers: list[int]) -> Seeds:
    found: Seeds = {}
    for instance, number in zip(instances, numbers, strict=True):
        found.setdefault(instance.top_node, []).append(number)
    return found


def is_random(node: NodeProto) -> bool:
    may_train = node.op_type == "Dropout" and any(node.input[2:])
    return node.domain in ("", "ai.onnx") and (node.op_type in _RANDOM or may_train)


def _set_attributes(node: NodeProto, bound: frozenset[str]) -> frozenset[str]:
    return frozenset(a.name for a in node.attribute if not a.ref_attr_name or a.ref_attr_name in bound)


def _called(node: NodeProto) -> _Id:
    return node.domain, node.op_type, node.overload


def _first_output(node: NodeProto) -> str:
    return next(filter(None, node.output), "")


def _subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in sorted(node.attribute, key=lambda each: each.name):
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def nested_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for body in _subgraphs(node):
            yield from nested_nodes(body.node)
