"""Nodes that compute the same constant at every run."""

from __future__ import annotations

import math
from collections.abc import Iterable

from viewer.analysis.operators import schema_of
from viewer.analysis.shapes import Shapes
from viewer.model import Model, Node, Value
from viewer.model.dtypes import byte_size

_KEPT = frozenset({"Bernoulli", "DequantizeLinear", "Dropout", "Multinomial", "QuantizeLinear"})
"""Random, or the marks by which a runtime finds quantised operators."""
_SMALL = 1024


def is_stored(value: Value) -> bool:
    """An initializer that cannot be overridden, or a Constant's result."""
    node = value.producer
    if node is None:
        return value.initializer is not None and not value.is_input
    return node.is_constant and not any(a.reference for a in node.attributes)


def foldable_nodes(model: Model, shapes: Shapes) -> list[Node]:
    """Producers first. Left out: function bodies, and nodes whose result would make the file larger."""
    constant: set[Value] = set()
    nodes = []
    stored = 0
    for graph in model.main.with_nested():
        own = list(filter(is_stored, graph.values))
        constant.update(own)
        stored += sum(size_of([value], shapes) or 0 for value in own)
        for node in graph.sorted_nodes:
            inputs, outputs = list(filter(None, node.inputs)), list(filter(None, node.outputs))
            if not inputs or not constant.issuperset(inputs) or not _is_pure(node):
                continue
            made = size_of(outputs, shapes)
            # Operands can be copies of each other, so a result is also held to all that the file stores.
            if made is not None and made <= max(_SMALL, min(size_of(inputs, shapes) or 0, stored)):
                constant.update(outputs)
                nodes.append(node)
    return nodes


def _is_pure(node: Node) -> bool:
    is_kept = node.op_type in _KEPT or node.op_type.startswith("Random")
    return not (node.domain or node.subgraphs or is_kept) and schema_of(node) is not None


def size_of(values: Iterable[Value], shapes: Shapes) -> int | None:
    """In bytes; None unless all are tensors of a known size."""
    total = 0
    for value in values:
        known = shapes.of(value)
        if known is None or known.kind != "tensor" or known.shape is None:
            return None
        dims = [dim for dim in known.shape if isinstance(dim, int)]
        size = byte_size(known.dtype, math.prod(dims))
        if size is None or len(dims) < len(known.shape):
            return None
        total += size
    return total
