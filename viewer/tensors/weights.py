"""Find a model's weights: initializers, Constants, ai.onnx.ml coefficients and call attributes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from viewer.ir import Attribute, CallStack, Graph, Model, Node, Tensor, Value
from viewer.ir.constants import LITERAL_TYPES, constant_tensor, literal_tensor
from viewer.ir.dtypes import byte_size
from viewer.ir.expansion import DEEPEST_CALL
from viewer.shapes import Shapes
from viewer.tensors.parameters import Parameters
from viewer.tensors.tied import TiedEmbeddings
from viewer.tensors.unpacking import PACKED_DTYPES, CarriedTensor, Unpacked, Unpacking

_COEFFICIENTS = frozenset(
    {
        "base_values",
        "class_weights",
        "coefficients",
        "intercepts",
        "leaf_weights",
        "nodes_splits",
        "nodes_values",
        "offset",
        "prob_a",
        "prob_b",
        "rho",
        "scale",
        "support_vectors",
        "target_weights",
    }
)


class Weight(NamedTuple):
    owner: Value | Node
    """The value of an initializer, or the node that holds it as an attribute. For a function's default, the
    first node that refers to it."""
    name: str
    dtype: str | None
    elements: int
    """The element count. For a sparse or packed tensor, it is the count of the equivalent plain tensor."""
    nbytes: int | None
    shape: tuple[int, ...]
    parameters: int = 0
    """`elements` if the tensor is a parameter, and 0 if it is a shape, a scale or another such constant."""
    packed: Unpacked | None = None
    copy_of: Weight | None = None
    """The embedding that holds the parameters of a tied head, which then has none of its own."""

    @property
    def precision(self) -> str | None:
        """Return the type of the numbers, which for a packed weight is not the type that stores them."""
        return (self.packed and self.packed.dtype) or self.dtype

    @property
    def value(self) -> Value | None:
        """Return the value that nodes consume, or None for a list of coefficients or a call's attribute."""
        return self.owner if isinstance(self.owner, Value) else _constant_value(self.owner)


class Weights:
    """Finds a model's weights.

    Only the consumer shows that a byte holds several numbers, or that a call's attribute is a weight, and
    that consumer may be in another graph.
    """

    def __init__(self, model: Model) -> None:
        self._unpacking, self._parameters = Unpacking(model), Parameters(model)
        self._tied = TiedEmbeddings(model)
        self._described: dict[Value, Weight] = {}
        stored = reversed(model.values) if model.dialect else ()
        self._first_values = {value.initializer: value for value in stored if value.initializer}
        """Another format may store one tensor for several values, such as those of two subgraphs."""
        self._references: dict[Graph, dict[str, list[tuple[Node, str]]]] = {}
        self._holders: dict[tuple[Graph, str], list[tuple[Node, CallStack]]] = {}

    def of_graph(self, graph: Graph) -> Iterator[Weight]:
        """Yield the weights of the graph itself, without those of its subgraphs."""
        for value in graph.values:
            if (tensor := value.initializer) is not None:
                yield self.of_tensor(tensor, value)
        for node in graph.nodes:
            yield from self.of_node(node)
        for name, default in graph.parameters.items():
            if default is not None and (holders := self._holders_of(graph, name)):
                first, _ = self._references_in(graph)[name][0]
                yield from self._held(_attribute_weights(first, name, default), default, graph, holders)

    def of_node(self, node: Node) -> Iterator[Weight]:
        """Yield the weights that the node holds in its attributes."""
        if node.function is not None:
            for attribute in node.attributes:
                if attribute.value is not None and (inner := self._holders_of(node.function, attribute.name)):
                    holders = [(holder, (node, *calls)) for holder, calls in inner]
                    found = _attribute_weights(node, attribute.name, attribute)
                    yield from self._held(found, attribute, node.graph, holders)
        elif node.is_constant and node.attributes:
            yield from self._held(node_weights(node), node.attributes[0], node.graph, [(node, ())])
        elif node.domain:
            yield from (weight._replace(parameters=weight.elements) for weight in node_weights(node))

    def of_tensor(self, tensor: Tensor, value: Value) -> Weight:
        """Describe the tensor that a value stores."""
        if value not in self._described:
            weight = Weight(
                value, value.name, tensor.dtype, _stored_count(tensor), tensor.nbytes, tensor.shape
            )
            weight = self._as_used(weight, tensor, value.graph, [(value, ())])
            table = self._tied.original(value) if weight.parameters else None
            if table and table.initializer and (first := self.of_tensor(table.initializer, table)).parameters:
                weight = weight._replace(parameters=0, copy_of=first)
            if (holder := self._first_values.get(tensor, value)) is not value:
                weight, first = weight._replace(nbytes=0), self.of_tensor(tensor, holder)
                weight = weight._replace(parameters=0, copy_of=first) if first.parameters else weight
            self._described[value] = weight
        return self._described[value]

    def tied_table(self, value: Value) -> Value | None:
        """Return the embedding table of which an initializer is a copy."""
        return self._tied.original(value)

    def packed(self, value: Value) -> Unpacked | None:
        """Describe the numbers in the value's stored tensor, or return None if it is not packed."""
        tensor = constant_tensor(value, defaults="always")
        return self.of_tensor(tensor, value).packed if tensor and tensor.dtype in PACKED_DTYPES else None

    def generated(self, node: Node, dims: Sequence[object] | None) -> int:
        """Count the parameters that a ConstantOfShape makes, given the elements of its stored shape."""
        sizes = [dim for dim in dims or () if isinstance(dim, int) and dim >= 0]
        if dims is None or len(sizes) != len(dims) or not self._parameters.includes_generated(node):
            return 0
        return math.prod(sizes)

    def _held(
        self,
        found: Iterable[Weight],
        attribute: Attribute,
        graph: Graph,
        holders: list[tuple[Node, CallStack]],
    ) -> Iterator[Weight]:
        """Complete the weights of an attribute, which the `holders` use as a Constant or as coefficients."""
        values = [(value, calls) for node, calls in holders if (value := _constant_value(node))]
        for weight in found:
            if all(node.is_constant for node, _ in holders):
                yield self._as_used(weight, attribute.value, graph, values)
            else:
                yield weight._replace(parameters=weight.elements)

    def _as_used(
        self, weight: Weight, held: object, graph: Graph, values: list[tuple[Value, CallStack]]
    ) -> Weight:
        """Add what the consumers of the weight's values show: its packing, and whether it is a parameter."""
        if weight.elements and weight.dtype in PACKED_DTYPES and isinstance(held, Tensor):
            outer = self._unpacking.calls_to(graph)
            starts = [CarriedTensor(value, outer + calls) for value, calls in values]
            if packed := self._unpacking.unpacked(held, starts):
                weight = weight._replace(elements=packed.elements, packed=packed)
        shape = (weight.elements,) if weight.packed else weight.shape
        for value, _ in values:
            if self._parameters.includes(value, weight.dtype, shape):
                return weight._replace(parameters=weight.elements)
        return weight

    def _holders_of(self, function: Graph, name: str) -> list[tuple[Node, CallStack]]:
        """List the nodes that use a function's attribute as a weight, each with its call stack."""
        if (function, name) not in self._holders:
            holders = self._holders[function, name] = []
            queue: list[tuple[Graph, str, CallStack]] = [(function, name, ())]
            seen = {(function, name)}
            for graph, parameter, calls in queue:
                for node, own in self._references_in(graph).get(parameter, ()):
                    if node.function is None:
                        holders += [(node, calls)] if node.is_constant or _is_coefficient(node, own) else []
                    elif (node.function, own) not in seen and len(calls) < DEEPEST_CALL:
                        seen.add((node.function, own))
                        queue.append((node.function, own, (*calls, node)))
        return self._holders[function, name]

    def _references_in(self, function: Graph) -> dict[str, list[tuple[Node, str]]]:
        """Map each attribute of a function to the nodes that refer to it, with their own name for it."""
        if function not in self._references:
            found = self._references[function] = {}
            for node in (node for graph in function.with_nested() for node in graph.nodes):
                for attribute in node.attributes:
                    if attribute.reference:
                        found.setdefault(attribute.reference, []).append((node, attribute.name))
        return self._references[function]


def weights(model: Model) -> Iterator[Weight]:
    """Yield each stored weight once, however often it is used. Training state is not a weight."""
    found = Weights(model)
    for graph in model.graphs:
        if graph.top.kind != "training":
            yield from found.of_graph(graph)


def node_weights(node: Node) -> Iterator[Weight]:
    """Yield the weights in the attributes of a Constant or an ai.onnx.ml operator, without unpacking them."""
    if node.is_constant:
        name = next((value.name for value in node.outputs if value), node.name)
        for attribute in node.attributes:
            yield from _attribute_weights(node, name, attribute)
    elif node.domain == "ai.onnx.ml":
        for attribute in node.attributes:
            if _is_coefficient(node, attribute.name):
                yield from _attribute_weights(node, attribute.name, attribute)


def generated_parameters(found: Weights, nodes: Iterable[Node], shapes: Shapes) -> int:
    """Count the parameters that ConstantOfShape nodes produce from a stored shape.

    A result that follows an input's shape is a mask or a state, not a weight, so it is not counted.
    """
    total = 0
    for node in nodes:
        if node.op_type != "ConstantOfShape" or node.domain or (shape := node.input(0)) is None:
            continue
        is_from_constant = shape.producer is not None and shape.producer.op_type == "Constant"
        if is_from_constant or constant_tensor(shape, defaults="fixed_shape"):
            total += found.generated(node, shapes.contents(shape))
    return total


def _stored_count(tensor: Tensor) -> int:
    return tensor.count if min(tensor.shape, default=0) >= 0 else 0


def _constant_value(node: Node) -> Value | None:
    return next(filter(None, node.outputs), None) if node.is_constant else None


def _is_coefficient(node: Node, name: str) -> bool:
    return node.domain == "ai.onnx.ml" and name.removesuffix("_as_tensor") in _COEFFICIENTS


def _attribute_weights(node: Node, name: str, attribute: Attribute) -> Iterator[Weight]:
    held = attribute.value
    if isinstance(held, Tensor):
        yield Weight(node, name, held.dtype, _stored_count(held), held.nbytes, held.shape)
    elif held is not None and attribute.type in LITERAL_TYPES:
        dtype, shape, items = literal_tensor(attribute)
        nbytes = byte_size(dtype, len(items))
        if nbytes is None:
            nbytes = sum(len(item.encode()) for item in items)
        yield Weight(node, name, dtype, len(items), nbytes, shape)
