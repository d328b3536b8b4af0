"""Finds long series of numbered layers that are equal in everything that grouping reads.

Every node of every layer is compared. The test is stricter than the one for twins: the order of the nodes,
their scopes, their small constants and the edges that leave the layer must be equal too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, count, filterfalse, groupby
from operator import attrgetter
from typing import NamedTuple

from viewer.grouping.folding import Folding
from viewer.grouping.scopes import Scope, Scopes, numbered
from viewer.grouping.structural_hash import SET_BY_INPUTS, attribute_key
from viewer.ir import Attribute, Graph, Node, Tensor, Value
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.tensors.weights import Weights

_FEWEST_LAYERS = 8
_READ_ELEMENTS = SET_BY_INPUTS | {"Identity", "CastLike"}
_INPUTS, _OUTPUTS = attrgetter("inputs"), attrgetter("outputs")
_USER = attrgetter("node.op_type")
_OPERATOR = attrgetter("op_type", "domain", "overload", "function", "subgraphs")


class Layer(NamedTuple):
    scope: Scope
    drawn: list[Node]
    nodes: list[Node]
    """The drawn nodes and the folded nodes that only they need, in execution order."""


class Series(NamedTuple):
    template: Layer
    """The layer that is grouped."""
    copies: list[Layer]
    """The layers directly before it."""


def find_equal_layers(
    graph: Graph, drawn: list[Node], scopes: Scopes, folding: Folding, weights: Weights
) -> Iterator[Series]:
    if graph.dialect or folding.pairs.of_node or graph.sorted_nodes != graph.nodes:
        return
    inner_scopes: dict[str | None, int] = {}
    layers = _layers(drawn, scopes, inner_scopes)
    rows = _long_rows(layers, lambda layer: list(map(inner_scopes.get, map(scopes.texts.get, layer.drawn))))
    if rows and len(drawn) < len(graph.nodes):
        _add_folded(graph, [layer for row in rows for layer in row], folding)
    describer = _Describer(graph, folding, weights)
    for similar in rows:
        for row in _long_rows(similar, describer.next):
            # The layers at both ends have other neighbours, so they are grouped in full.
            if _feeds_only(row[-2], row[-1]):
                yield Series(row[-2], row[2:-2])


def _long_rows(layers: list[Layer], describe: Callable[[Layer], object]) -> list[list[Layer]]:
    return [row for _, equal in groupby(layers, describe) if len(row := list(equal)) >= _FEWEST_LAYERS]


def _layers(drawn: list[Node], scopes: Scopes, inner_scopes: dict[str | None, int]) -> list[Layer]:
    """List the outermost numbered modules whose nodes run without a break.

    `inner_scopes` gets the same number for the scopes that differ only in the number of such a module.
    """
    outer: dict[str | None, Scope] = {}
    numbers: dict[object, int] = {}
    for text, scope in scopes.of_text.items():
        for at, (name, class_name) in enumerate(scope):
            if found := numbered(name):
                outer[text] = scope[: at + 1]
                rest = scope[:at], found[0], class_name, scope[at + 1 :]
                inner_scopes[text] = numbers.setdefault(rest, len(numbers))
                break
    layers, start = [], 0
    for module, span in groupby(map(outer.get, map(scopes.texts.get, drawn))):
        stop = start + len(list(span))
        if module:
            layers.append(Layer(module, drawn[start:stop], drawn[start:stop]))
        start = stop
    names = [tuple([segment.name for segment in layer.scope]) for layer in layers]
    parts = Counter(names)
    return [layer for layer, name in zip(layers, names, strict=True) if parts[name] == 1]


def _add_folded(graph: Graph, layers: list[Layer], folding: Folding) -> None:
    owners: dict[Node, list[Node]] = {}
    for layer in layers:
        owners.update(dict.fromkeys(layer.drawn, layer.nodes))
    for node in filter(folding.hidden.__contains__, reversed(graph.nodes)):
        found = [owners.get(use.node) for value in node.outputs if value for use in value.uses]
        if found and (nodes := found[0]) and (len(found) == 1 or all(each is nodes for each in found)):
            owners[node] = nodes
            nodes.append(node)
    for layer in layers:
        layer.nodes.sort(key=attrgetter("index"))


def _feeds_only(layer: Layer, following: Layer) -> bool:
    """Tell whether no other layer or node reads what a layer computes, and the layer has no bodies."""
    near = {*layer.nodes, *following.nodes}
    users = (use.node for node in layer.nodes for value in node.outputs if value for use in value.uses)
    return near.issuperset(users) and not any(node.subgraphs or node.function for node in layer.nodes)


class _Describer:
    """Describes one layer after another. It works on whole lists, because it sees every node."""

    def __init__(self, graph: Graph, folding: Folding, weights: Weights) -> None:
        self._folding, self._weights = folding, weights
        self._results = set(graph.outputs)
        self._before: dict[Value | None, int] = {}
        self._decoded: dict[object, list[object]] = {}

    def next(self, layer: Layer) -> object:
        nodes = layer.nodes
        inputs, outputs = list(map(_INPUTS, nodes)), list(map(_OUTPUTS, nodes))
        read, made = list(chain.from_iterable(inputs)), list(chain.from_iterable(outputs))
        places = dict(zip(made, count()))
        places[None] = -1
        wiring = list(map(places.get, read))
        described = self._outside(list(filterfalse(places.__contains__, read)))
        self._before = places
        return (
            list(map(_OPERATOR, nodes)),
            list(map(len, inputs)),
            list(map(len, outputs)),
            wiring,
            described,
            [len(value.uses) if value else -1 for value in made],
            self._results.isdisjoint(made) or list(map(self._results.__contains__, made)),
            list(map(self._folding.hidden.__contains__, nodes)),
            [(at, self._attributes(node)) for at, node in enumerate(nodes) if node.attributes != ()],
        )

    def _attributes(self, node: Node) -> list[object]:
        """Decode attributes only once for all the nodes that store the same bytes."""
        key = encoded() if (encoded := getattr(node.attributes, "encoded", None)) else node
        if key not in self._decoded:
            self._decoded[key] = list(map(_attribute, node.attributes))
        return self._decoded[key]

    def _outside(self, values: list[Value]) -> list[object]:
        """Describe a value by its place in the layer before, by its type if only this layer reads it, or
        else by its identity."""
        found: list[object] = []
        firsts: dict[Value, int] = {}
        passed, tied_table = self._folding.passed_through, self._weights.tied_table
        for value in values:
            uses = len(value.uses)
            if value.producer is not None:
                found.append(self._before.get(value, value))
            elif uses > len(values) or (uses > 1 and values.count(value) < uses) or value in passed:
                found.append(value)
            else:
                tensor = value.initializer
                stored = tensor and (_stored(tensor, value), tied_table(value), value in self._results)
                found.append((firsts.setdefault(value, len(firsts)), value.is_input, stored))
        return found


def _attribute(attribute: Attribute) -> object:
    if isinstance(held := attribute.value, Tensor):
        return attribute.name, held.dtype, held.shape, held.elements()
    return attribute_key(attribute)


def _stored(tensor: Tensor, value: Value) -> object:
    """Describe a weight, with its elements if a pattern or a structural hash may read them."""
    size = tensor.count
    is_read = size <= FEW_ELEMENTS and (
        size == 1
        or "float" not in (tensor.dtype or "")
        or not _READ_ELEMENTS.isdisjoint(map(_USER, value.uses))
    )
    return tensor.dtype, tensor.shape, is_read and tensor.elements()
