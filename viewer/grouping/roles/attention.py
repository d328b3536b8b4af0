"""Recognises attention, and the masks and position biases that are added to its scores."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from viewer.grouping.folding import stored_elements, stored_tensor
from viewer.grouping.labels import is_embedding
from viewer.grouping.patterns import wiring
from viewer.grouping.qdq import is_operator, unquantised
from viewer.grouping.roles.region import (
    ARITHMETIC,
    FUSED_ATTENTION,
    HEAVY,
    PRODUCTS,
    VIEWS,
    Region,
    words,
)
from viewer.ir import Node, Tensor, Value

SELF, CROSS, UNKNOWN = "self-attention", "cross-attention", "attention"

_ON_SCORES = VIEWS | ARITHMETIC | words("Clip Max Tanh Where")
_ON_WEIGHTS = VIEWS | words("Mul Where")
_ON_MASKS = VIEWS | words("Add And Equal Not Or Slice Tile Where")
_LOGIC = words("And Equal Greater GreaterOrEqual Less LessOrEqual Not Or Trilu")
_MASKED_SCORE = -1e4
"""A score this low has no weight after the Softmax."""
_MOST_STEPS = 24


class Attention(NamedTuple):
    query: Value
    key: Value
    value: Value
    nodes: tuple[Node, ...]
    """The two products around the Softmax, or the one fused node."""

    @property
    def operands(self) -> tuple[Value, Value, Value]:
        return self.query, self.key, self.value


def find_attentions(region: Region) -> list[Attention]:
    found = (_attention_at(region, n) for n in region.nodes if n.onnx_type == "Softmax" or _is_fused(n))
    return [each for each in found if each and region.inside.issuperset(each.nodes)]


def _is_fused(node: Node) -> bool:
    return (node.onnx_type if node.domain == "com.microsoft" else node.standard_type) in FUSED_ATTENTION


def _attention_at(region: Region, node: Node) -> Attention | None:
    """Match softmax(query · key) · value, given its Softmax or its fused node."""
    if _is_fused(node):
        # Without a key and a value, the first input holds all three.
        query, key, value = (region.datum(node, slot) for slot in range(3))
        return Attention(query, key or query, value or query, (node,)) if query else None
    scores = region.upstream(region.data(node), lambda step: step.onnx_type in _ON_SCORES)
    first = next((v.producer for v in scores if v.producer and _multiplies_data(region, v.producer)), None)
    if first is None:
        return None
    reached = [node]
    for step in reached:
        for reader in region.readers(step) if len(reached) < _MOST_STEPS else ():
            if _multiplies_data(region, reader):
                (query, key), (left, right) = region.data(first)[:2], region.data(reader)[:2]
                return Attention(query, key, left if right.producer is step else right, (first, reader))
            if reader.onnx_type in _ON_WEIGHTS:
                reached.append(reader)
    return None


def _multiplies_data(region: Region, node: Node) -> bool:
    return node.onnx_type in PRODUCTS and None not in (region.datum(node, 0), region.datum(node, 1))


def projections(region: Region, value: Value) -> list[Node]:
    """List the region's nearest layers with weights that a query, a key or a value comes from."""
    reached = region.upstream([value], lambda node: node in region.inside and node.onnx_type not in HEAVY)
    producers = dict.fromkeys(each.producer for each in reached)
    return [node for node in producers if node and node in region.inside and region.is_weighted(node)]


def attention_kind(region: Region, attention: Attention) -> str:
    """Tell whether the queries and the keys come from one sequence or from two, if that is certain."""
    if attention.query is attention.key:
        return SELF
    queries, keys, values = (_sequences(region, value) for value in attention.operands)
    if len(queries) != 1:
        return UNKNOWN
    if queries == keys:
        return SELF
    if not keys and not values:
        # A decoder's cache holds the encoder's keys and values, already projected.
        cached = [region.skip(value, VIEWS | ARITHMETIC) for value in (attention.key, attention.value)]
        return CROSS if all(value.producer is None and value not in queries for value in cached) else UNKNOWN
    stream = _stream(region, queries)
    is_memory = _stream(region, keys) & _stream(region, values) and not _stream(region, keys) & stream
    # Keys that one layer computes from the queries' sequence, as in PVT, are not another sequence.
    layers = [value.producer for value in _stream(region, keys) if value.producer]
    sources = [value for node in layers if node.onnx_type in HEAVY for value in region.data(node)]
    return CROSS if is_memory and not _stream(region, sources) & stream else UNKNOWN


def _stream(region: Region, values: Iterable[Value]) -> set[Value]:
    """Collect the values that some values come from without passing a layer or an embedding."""
    return set(region.upstream(values, lambda node: node.onnx_type not in HEAVY and not is_embedding(node)))


def _sequences(region: Region, value: Value) -> set[Value]:
    return {_before_views(region, region.data(node)[0]) for node in projections(region, value)}


def _before_views(region: Region, value: Value) -> Value:
    """Follow a value back through views, also outside the region, where a shared quantiser may be."""
    for _ in range(_MOST_STEPS):
        if value.producer is None or value.producer.onnx_type not in VIEWS or not region.data(value.producer):
            break
        value = region.data(value.producer)[0]
    return value


def score_term(region: Region) -> str:
    """Name a region that computes a term of the attention scores: a mask or a position bias."""
    exits = [(node, reader) for node in region.nodes for reader in region.readers(node)]
    exits = [(node, reader) for node, reader in exits if reader not in region.inside]
    # Every layer reads the term in the same way, so one reader of each kind is enough.
    kinds = {(node, reader.onnx_type): reader for node, reader in reversed(exits)}
    paths = {(node, reader): _path_to_scores(region, reader) for (node, _), reader in kinds.items()}
    terms = [value for (node, _), path in paths.items() if path for value in node.outputs if value]
    nodes = region.before(terms)
    if not nodes:
        is_index = bool(exits) and all(is_embedding(reader) for _, reader in exits)
        return "relative positions" if is_index and _subtracts_positions(region) else ""
    if any(node.onnx_type in HEAVY for node in nodes):
        return ""
    others = [exit for exit, path in paths.items() if not path and exit[0] not in nodes]
    if tables := [node for node in nodes if is_embedding(node)]:
        is_relative = all(_counts_positions(region, table) for table in tables)
        return "position bias" if is_relative and not others else ""
    if not all(_is_mask(region, node, path) for (node, _), path in paths.items() if path):
        return ""
    if not others:
        return "attention mask"
    is_positions = all(_counts_positions(region, node) for node, _ in others)
    return "attention mask and positions" if is_positions else ""


def _is_mask(region: Region, last: Node, path: list[Node]) -> bool:
    """Tell whether a term removes scores: it has a very low constant, or it is a condition."""
    nodes = region.before(filter(None, last.outputs))
    is_condition = any(step.onnx_type == "Where" or _is_fused(step) for step in path)
    return any(map(_masks_scores, nodes)) or (is_condition and any(n.onnx_type in _LOGIC for n in nodes))


def _subtracts_positions(region: Region) -> bool:
    differences = [node for node in region.nodes if node.onnx_type == "Sub" and len(region.data(node)) == 2]
    return any(_counts_positions(region, node) for node in differences)


def _path_to_scores(region: Region, reader: Node) -> list[Node]:
    """Return the nodes from a reader to the Softmax of an attention. The list is empty if there is none."""
    path = [reader]
    while len(path) < _MOST_STEPS:
        node = path[-1]
        if _is_fused(node):
            operands = region.data(node)[:3]
            return [] if any(value.producer in (*path, *region.nodes) for value in operands) else path
        if node.onnx_type == "Softmax":
            return path if _attention_at(region, node) else []
        if node.onnx_type not in _ON_MASKS or not (readers := region.readers(node)):
            break
        path.append(readers[0])
    return []


def _counts_positions(region: Region, node: Node) -> bool:
    """Tell whether a node's data comes only from ranges of numbers, and not from the model's inputs."""
    reached = region.upstream(region.data(node), lambda step: step.onnx_type != "Range")
    producers = [value.producer for value in reached]
    is_counted = any(step and step.onnx_type == "Range" for step in (node, *producers))
    return is_counted and all(step and step.onnx_type not in HEAVY for step in producers)


def _masks_scores(node: Node) -> bool:
    """Tell whether a node has a constant that is low enough to remove a score."""
    constants = [_single(value) for value in node.inputs if value]
    if node.onnx_type == "ConstantOfShape" and isinstance(fill := node.setting("value"), Tensor):
        constants += (fill.elements() or ())[:1]
    return any(isinstance(number, float) and number <= _MASKED_SCORE for number in constants)


def _single(value: Value) -> object:
    value = unquantised(value) or value
    if is_operator(value.producer, "DequantizeLinear"):
        return wiring.number(value)
    if value.producer is not None and value.producer.onnx_type == "Cast":
        value = value.producer.input(0) or value
    tensor = stored_tensor(value)
    elements = stored_elements(value) if tensor is None or tensor.count == 1 else None
    return elements[0] if elements else None
