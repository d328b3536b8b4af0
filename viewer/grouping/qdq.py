"""Finds QDQ pairs: a QuantizeLinear whose result is read only by DequantizeLinear nodes that undo it.

A pair is folded into its edge, so that a quantised model is grouped and drawn like its float form.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from viewer.ir import Graph, Model, Node, Use, Value
from viewer.ir.constants import constant_elements, constant_tensor, skip_copies
from viewer.ir.dtypes import DTYPES

_DOMAINS = ("", "com.microsoft")
_MOST_COPIES = 3
_LOWEST = {"uint4": 0, "uint8": 0, "uint16": 0, "int4": -8, "int8": -128, "int16": -32768}


class Pair(NamedTuple):
    source: Value
    """The value that is quantised."""
    quantise: Node
    dequantise: list[Node]
    results: list[Value]
    """The output of each DequantizeLinear."""

    @property
    def nodes(self) -> list[Node]:
        return [self.quantise, *self.dequantise]


def is_operator(node: Node | None, op_type: str) -> bool:
    return node is not None and node.op_type == op_type and node.domain in _DOMAINS and not node.function


def parameter(node: Node, slot: int) -> Value | None:
    """Return a scale or a zero point. Exporters share equal ones through Identity nodes."""
    return skip_copies(node.input(slot), _MOST_COPIES)


def quantised_dtype(quantise: Node) -> str | None:
    """Return the element type that a QuantizeLinear gives, or None if the file does not store it."""
    if (zero_point := parameter(quantise, 2)) is not None:
        tensor = constant_tensor(zero_point, defaults="always")
        return tensor.dtype if tensor else None
    return DTYPES.get(code) if (code := quantise.setting("output_dtype", 0)) != 0 else "uint8"


def _stored(value: Value | None) -> Hashable:
    """Describe a parameter by its elements if they are known for every run, and otherwise by its identity."""
    elements = constant_elements(value, defaults="never")
    return value if elements is None else tuple(elements)


def _parameters(node: Node) -> Hashable:
    scale, zero_point = _stored(parameter(node, 1)), _stored(parameter(node, 2))
    if isinstance(zero_point, tuple) and not any(zero_point):
        zero_point = None
    tensor = constant_tensor(value, defaults="always") if (value := parameter(node, 1)) else None
    is_per_tensor = tensor is not None and tensor.count == 1
    axis = None if is_per_tensor else (node.setting("axis", 1), node.setting("block_size", 0))
    return (
        scale,
        tensor and tensor.dtype,
        zero_point,
        axis,
        tuple(a.reference for a in node.attributes if a.reference),
    )


def pair_from(quantise: Node) -> Pair | None:
    """Return the pair that starts at a node, if there is one."""
    if not is_operator(quantise, "QuantizeLinear") or len(quantise.outputs) != 1:
        return None
    source, quantised = quantise.input(0), quantise.outputs[0]
    if source is None or quantised is None or not quantised.uses or quantise.input(1) is None:
        return None
    wanted, results = _parameters(quantise), []
    for node, slot in quantised.uses:
        if slot or not is_operator(node, "DequantizeLinear") or node.graph is not quantise.graph:
            return None
        if len(node.outputs) != 1 or (result := node.outputs[0]) is None or _parameters(node) != wanted:
            return None
        if node.setting("output_dtype", 0) != 0:
            return None
        results.append(result)
    return Pair(source, quantise, [use.node for use in quantised.uses], results)


def pair_before(value: Value | None) -> Pair | None:
    """Return the pair that gives a value, if there is one."""
    node = value.producer if value else None
    if node is None or node.op_type != "DequantizeLinear" or (quantised := node.input(0)) is None:
        return None
    return pair_from(quantised.producer) if quantised.producer else None


def unquantised(value: Value | None) -> Value | None:
    """Return the value that stands in this place in the float form of the model."""
    pair = pair_before(value)
    return pair.source if pair else value


def float_uses(value: Value) -> list[Use]:
    """List a value's uses in the float form of the model."""
    found = []
    for use in value.uses:
        pair = None if use.slot else pair_from(use.node)
        found += [after for result in pair.results for after in result.uses] if pair else [use]
    return found


class FoldedPairs:
    """The pairs of a model that are folded into edges."""

    def __init__(self) -> None:
        self.of_node: dict[Node, Pair] = {}
        self.of_result: dict[Value, Pair] = {}
        self.on_edge: dict[Value, list[Pair]] = {}
        """The pairs of each source that all its consumers read quantised in the same way."""
        self._outputs: dict[Value, Value] = {}

    def fold(
        self, model: Model, is_row: Callable[[Value], bool], is_constant: Callable[[Value], bool]
    ) -> None:
        by_source: dict[Value, list[Pair]] = {}
        for pair in [pair_from(node) for node in model.nodes if node.op_type == "QuantizeLinear"]:
            # An edge shows one quantisation, so a pair that directly follows another is drawn.
            if pair is None or is_row(pair.source) or pair_before(pair.source):
                continue
            parameters = (value for each in pair.nodes for value in each.inputs[1:] if value)
            if all(map(is_constant, parameters)) and not any(each.former_reads for each in pair.nodes):
                by_source.setdefault(pair.source, []).append(pair)
        exits: dict[Value, list[Graph]] = {}
        for graph in model.graphs if by_source else ():
            for value in graph.outputs:
                exits.setdefault(value, []).append(graph)
        for source, pairs in by_source.items():
            self._fold_source(source, [pair for pair in pairs if _is_needed(pair, exits)], exits)

    def _fold_source(self, source: Value, pairs: list[Pair], exits: dict[Value, list[Graph]]) -> None:
        if not pairs:
            return
        first, quantisers = pairs[0].quantise, {pair.quantise for pair in pairs}
        is_uniform = (
            source not in exits
            and all(node in quantisers or node.op_type in ("Shape", "Size") for node, _ in source.uses)
            and all(_parameters(node) == _parameters(first) for node in quantisers)
            and len(set(map(quantised_dtype, quantisers))) == 1
        )
        outputs = [result for pair in pairs for result in pair.results if result in exits]
        if is_uniform and len(outputs) == 1 and source.producer and exits[outputs[0]] == [source.graph]:
            self._outputs[source] = outputs[0]
        elif outputs:
            # An output's box needs an edge of its own.
            pairs, is_uniform = [pair for pair in pairs if exits.keys().isdisjoint(pair.results)], False
        if is_uniform:
            self.on_edge[source] = pairs
        for pair in pairs:
            self.of_node.update(dict.fromkeys(pair.nodes, pair))
            self.of_result.update(dict.fromkeys(pair.results, pair))

    def source(self, value: Value) -> Value:
        """Return the value before the folded pair that gives this one, or else the value itself."""
        pair = self.of_result.get(value)
        return pair.source if pair else value

    def edge_value(self, value: Value) -> Value:
        """Return the value that names an edge: its source, or the graph output at which it ends."""
        source = self.source(value)
        return self._outputs.get(source, source)

    def uses(self, value: Value) -> list[Use]:
        """List a value's uses, with those after a folded pair in place of the pair."""
        if not self.of_node:
            return value.uses
        found = []
        for use in value.uses:
            pair = None if use.slot else self.of_node.get(use.node)
            found += [after for result in pair.results for after in result.uses] if pair else [use]
        return found

    def rectifies(self, node: Node) -> bool:
        """Tell whether a node's output is quantised with no negative level. Quantisers then drop its Relu."""
        pairs = self.on_edge.get(node.outputs[0]) if node.outputs and node.outputs[0] else None
        if not pairs:
            return False
        quantise = pairs[0].quantise
        zero_point = _stored(parameter(quantise, 2)) or (0,)
        return zero_point == (_LOWEST.get(quantised_dtype(quantise) or ""),)

    def producer(self, node: Node) -> Node | None:
        """For a node of a pair that is shown on an edge, return the node that the edge leaves."""
        pair = self.of_node.get(node)
        if pair is None or pair.source not in self.on_edge or pair.source.graph is not node.graph:
            return None
        return pair.source.producer


def _is_needed(pair: Pair, exits: dict[Value, list[Graph]]) -> bool:
    """Tell whether only the dequantised values are used, and all of them are."""
    return pair.quantise.outputs[0] not in exits and all(each.uses or each in exits for each in pair.results)
