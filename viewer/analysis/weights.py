"""A model's weights: initializers, Constants and ai.onnx.ml's coefficient lists alike."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from viewer.analysis.shapes import Shapes
from viewer.analysis.shapes.calls import constant_tensor
from viewer.model import Attribute, Graph, Model, Node, Tensor, Value
from viewer.model.dtypes import byte_size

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
_DTYPES = {"float": "float32", "int": "int64", "string": "string"}


class Weight(NamedTuple):
    owner: Value | Node
    """The value of an initializer, or the node that holds it as an attribute."""
    name: str
    dtype: str | None
    elements: int
    """For a sparse or packed tensor, those of the plain tensor it stands for."""
    nbytes: int | None
    shape: tuple[int, ...]

    @property
    def value(self) -> Value | None:
        """What nodes read it as. None for a list of coefficients."""
        if isinstance(self.owner, Value):
            return self.owner
        return None if self.owner.domain else next(filter(None, self.owner.outputs), None)


def weights(model: Model) -> Iterator[Weight]:
    """Each stored weight once, however often it is used. Training state is not a weight."""
    for graph in model.graphs:
        if graph.top.kind != "training":
            yield from graph_weights(graph)


def graph_weights(graph: Graph) -> Iterator[Weight]:
    """Those in the graph itself, not in graphs nested there."""
    for value in graph.values:
        if value.initializer is not None:
            yield _tensor_weight(value, value.name, value.initializer)
    for node in graph.nodes:
        yield from node_weights(node)


def node_weights(node: Node) -> Iterator[Weight]:
    """Those that the node holds in its attributes."""
    if node.is_constant:
        name = next((value.name for value in node.outputs if value), node.name)
        for attribute in node.attributes:
            yield from _attribute_weights(node, name, attribute)
    elif node.domain == "ai.onnx.ml":
        for attribute in node.attributes:
            if attribute.name.removesuffix("_as_tensor") in _COEFFICIENTS:
                yield from _attribute_weights(node, attribute.name, attribute)


def generated_parameters(nodes: Iterable[Node], shapes: Shapes) -> int:
    """The elements made by ConstantOfShape from a stored shape. One that follows an input's shape
    is a mask or a state, not a weight."""
    total = 0
    for node in nodes:
        if node.op_type != "ConstantOfShape" or node.domain or not node.inputs:
            continue
        if (shape := node.inputs[0]) is not None and _is_stored(shape):
            dims = shapes.contents(shape)
            sizes = [dim for dim in dims or () if isinstance(dim, int) and dim >= 0]
            if dims is not None and len(sizes) == len(dims):
                total += math.prod(sizes)
    return total


def parameter_count(tensor: Tensor, value: Value | None) -> int:
    """The numbers that a tensor stands for. Only its reader knows that bytes hold several each."""
    count = tensor.count if min(tensor.shape, default=0) >= 0 else 0
    for node, slot in value.uses if value and tensor.dtype == "uint8" else ():
        if node.domain != "com.microsoft":
            continue
        if node.op_type in ("MatMulNBits", "MatMulBnb4") and slot == 1:
            # Not the bytes over the bits, since the last block of each row is padded.
            return _positive(node, "K") * _positive(node, "N") or count
        if node.op_type == "GatherBlockQuantized" and slot == 0:
            return count * 8 // (_positive(node, "bits") or 4)
    return count


def _positive(node: Node, name: str) -> int:
    found = node.attribute(name)
    return max(found.value, 0) if found and isinstance(found.value, int) else 0


def _is_stored(value: Value) -> bool:
    node = value.producer
    return constant_tensor(value) is not None or (node is not None and node.op_type == "Constant")


def _tensor_weight(owner: Value | Node, name: str, tensor: Tensor) -> Weight:
    value = owner if isinstance(owner, Value) else next(filter(None, owner.outputs), None)
    return Weight(owner, name, tensor.dtype, parameter_count(tensor, value), tensor.nbytes, tensor.shape)


def _attribute_weights(node: Node, name: str, attribute: Attribute) -> Iterator[Weight]:
    held = attribute.value
    if isinstance(held, Tensor):
        yield _tensor_weight(node, name, held)
    elif held is not None and (dtype := _DTYPES.get(attribute.type.removesuffix("s"))):
        items = held if attribute.type.endswith("s") else [held]
        nbytes = byte_size(dtype, len(items))
        if nbytes is None:
            nbytes = sum(len(item.encode()) for item in items)
        yield Weight(node, name, dtype, len(items), nbytes, (len(items),) if items is held else ())
