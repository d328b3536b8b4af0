"""Finds the nodes that compute the same constant in every run."""

from __future__ import annotations

import math
from collections.abc import Iterable

from viewer.formats.onnx import Source
from viewer.grouping.folding import stored_tensor
from viewer.ir import Model, Node, Value
from viewer.ir.dtypes import byte_size
from viewer.lint.waste.arithmetic import Arithmetic
from viewer.lint.waste.unused import annotated, graph_outputs
from viewer.ops import schema_of
from viewer.ops.schemas import NEWEST, find_schema
from viewer.ops.signatures import schema_spelling
from viewer.shapes import Shapes

SMALL = 1024
"""A result of up to this many bytes is folded whatever the size of its operands."""


def is_stored(value: Value) -> bool:
    """Tell whether a value is an initializer that cannot be overridden, or the output of a Constant."""
    node = value.producer
    if node is None:
        return value.initializer is not None and not value.is_input
    return node.is_constant and not any(a.reference for a in node.attributes)


def is_random(node: Node) -> bool:
    """Tell whether a node is always random. Dropout does not count, because it depends on its mode."""
    return not node.domain and node.op_type.startswith(("Random", "Bernoulli", "Multinomial"))


def is_quantising(node: Node) -> bool:
    """Tell whether a node quantises or dequantises. Runtimes need these nodes to find quantised operators."""
    return not node.domain and node.op_type.startswith(("Quantize", "Dequantize"))


def foldable_nodes(source: Source, shapes: Shapes) -> list[Node]:
    """List the foldable nodes, producers first, except in functions or where folding enlarges the file."""
    nodes = _computable(source, shapes)
    while growing := _growing(nodes, source.model, shapes):
        for node in nodes:
            if any(value.producer in growing for value in node.inputs if value):
                growing.add(node)
        nodes = [node for node in nodes if node not in growing]
    return nodes


def _computable(source: Source, shapes: Shapes) -> list[Node]:
    model, arithmetic = source.model, Arithmetic(source, shapes)
    named, results = annotated(model), graph_outputs(model)
    failing = {failure.node for failure in shapes.failures}
    constant: set[Value] = set()
    nodes = []
    stored = 0
    for graph in model.main.with_nested():
        own = [
            value for value in graph.values if is_stored(value) and _is_dense(value) and value not in named
        ]
        constant.update(own)
        stored += sum(size_of([value], shapes) or 0 for value in own)
        for node in graph.sorted_nodes:
            inputs, outputs = list(filter(None, node.inputs)), list(filter(None, node.outputs))
            if not inputs or not constant.issuperset(inputs) or not _is_pure(node) or node in failing:
                continue
            made = size_of(outputs, shapes)
            # Operands can be copies of each other, so also limit a result to the total size that the file
            # stores.
            if made is None or made > max(SMALL, min(size_of(inputs, shapes) or 0, stored)):
                continue
            as_constants = outputs if graph.parent and model.ir_version < 4 else results.intersection(outputs)
            if not named.isdisjoint(outputs) or not all(_fits_constant(v, shapes) for v in as_constants):
                continue
            if arithmetic.is_safe(node):
                constant.update(outputs)
                nodes.append(node)
    return nodes


def _growing(nodes: list[Node], model: Model, shapes: Shapes) -> set[Node]:
    """Find the nodes whose large results would take more space than the operands that folding removes.

    An operand that another node reads, such as a tied embedding, is not removed. Nodes that are connected by
    large values are judged together.
    """
    members, outputs, seen = set(nodes), graph_outputs(model), set[Value]()
    values = {value for node in nodes for value in (*node.inputs, *node.outputs) if value}
    large = {value: size for value in values if (size := size_of([value], shapes) or 0) > SMALL}
    growing: set[Node] = set()
    for start in large:
        if start in seen:
            continue
        seen.add(start)
        joined, growth = [start], 0
        for value in joined:
            consumers = {use.node for use in value.uses}
            stays = value in outputs or not consumers <= members
            growth += large[value] * (stays if value.producer in members else stays - 1)
            for node in members.intersection((*consumers, value.producer)):
                fresh = {each for each in (*node.inputs, *node.outputs) if each and each in large} - seen
                seen.update(fresh)
                joined += fresh
        if growth > 0:
            growing.update(members.intersection(value.producer for value in joined))
    return growing


def _is_dense(value: Value) -> bool:
    tensor = stored_tensor(value)
    return tensor is None or tensor.stored_count is None


def _is_pure(node: Node) -> bool:
    is_kept = is_random(node) or is_quantising(node) or node.op_type == "Dropout"
    return not (node.domain or node.subgraphs or is_kept) and schema_of(node) is not None


def _fits_constant(value: Value, shapes: Shapes) -> bool:
    """Tell whether a Constant node can hold the value's type. Before opset 9 it can hold only floats."""
    schema = find_schema("", "Constant", value.graph.opsets.get("", NEWEST))
    return schema is not None and schema_spelling(shapes.of(value)) in schema.outputs[0].types


def size_of(values: Iterable[Value], shapes: Shapes) -> int | None:
    """Return the total bytes of the values, or None unless all are tensors of a known size."""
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
