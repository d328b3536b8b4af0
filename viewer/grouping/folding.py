"""Decides which nodes are folded: shown as a row in their consumer's box, with no box of their own.

Constants, computations on weights alone and shape arithmetic are folded. This changes only the drawing.
"""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from viewer.grouping.qdq import FoldedPairs
from viewer.ir import Element, Graph, Model, Node, Tensor, Value
from viewer.ir.constants import constant_elements, constant_tensor, skip_copies
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.ir.wiring import unchanged_values

RANDOM = frozenset(
    {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"}
)
_SHAPE_READERS = frozenset({"Shape", "Size"})
_SHAPE_ARITHMETIC = frozenset(
    """Abs Add And Cast CastLike Ceil Clip Concat Div Equal Floor Gather Greater GreaterOrEqual Identity Less
    LessOrEqual Max Min Mod Mul Neg Not Or Pow Reciprocal ReduceMax ReduceMin ReduceProd ReduceSum Reshape
    Slice Split Sqrt Squeeze Sub Transpose Unsqueeze Where QuantizeLinear DequantizeLinear""".split()  # noqa: SIM905
)
_REARRANGING = frozenset({"Concat", "Gather", "Reshape", "Slice", "Split", "Squeeze", "Unsqueeze"})
"""Only their first input is checked. The others are similar to it or are indexes, and decoding is slow."""
_MOST_ORIGINS = 2
_USES = attrgetter("uses")


class Read(NamedTuple):
    """A value that a drawn node needs from another box."""

    value: Value
    slot: int | None
    """The input index. None when the value is read indirectly: by a subgraph, or only for its shape."""


class Folding:
    def __init__(
        self, model: Model, *, weights: bool = True, arithmetic: bool = True, qdq: bool = True
    ) -> None:
        """Fold a model. The flags choose what else folds besides initializers and Constant nodes."""
        self._folds_weights, self._folds_arithmetic = weights, arithmetic
        self.hidden: set[Node] = set()
        self.passed_through: dict[Value, Value] = {}
        """For a value of a loop's body that is the same folded value in every iteration, that value."""
        self._origins: dict[Value, tuple[Value, ...]] = {}
        """For each folded computed value, the drawn values whose shapes it is computed from."""
        self._results = {value for graph in model.graphs for value in graph.outputs}
        self._hosts: dict[Node, Node] = {}
        self._shape_only_reads: dict[Node, list[Value]] = {}
        self._reads: dict[Node, list[Read]] = {}
        self._undefined: dict[Graph, list[Value]] = {}
        for graph in model.graphs:
            self._fold_passed_weights(graph)
            self._fold(graph)
        self.pairs = FoldedPairs()
        if qdq:
            self._fold_pairs(model)
        self._attach_shape_only_reads(model)

    def is_row(self, value: Value) -> bool:
        return value in self._origins or (value.initializer is not None and value.producer is None)

    def origins(self, value: Value) -> tuple[Value, ...]:
        """Return the drawn values whose shapes a folded value is computed from. A constant has none."""
        return self._origins.get(value, ())

    def host(self, node: Node) -> Node:
        """Return the drawn node that shows a node: itself, or the first drawn node downstream of it.

        A QDQ pair on an edge is shown by the node that the edge leaves.
        """
        passed = []
        while node in self.hidden and node not in self._hosts:
            passed.append(node)
            node = next(value.uses[0].node for value in node.outputs if value and value.uses)
        host = self._hosts.get(node, node)
        self._hosts.update(dict.fromkeys(passed, host))
        return host

    def reads(self, node: Node) -> list[Read]:
        if node in self._reads:
            return self._reads[node]
        reads = [Read(v, slot) for slot, v in enumerate(node.inputs) if v and not self.is_row(v)]
        indirect = [value for graph in node.subgraphs for value in self.outer_reads(graph)]
        indirect += self._shape_only_reads.get(node, ())
        if not reads and not indirect:
            # Otherwise a node such as Range(Shape(x)) would have no incoming edge.
            indirect = [origin for v in node.inputs if v for origin in self.origins(v)][:_MOST_ORIGINS]
        indirect += node.former_reads
        if self.pairs.of_node:
            reads = [Read(self.pairs.source(value), slot) for value, slot in reads]
            indirect = list(map(self.pairs.source, indirect))
        if indirect:
            direct = {read.value for read in reads}
            reads += [Read(value, None) for value in dict.fromkeys(indirect) if value not in direct]
        self._reads[node] = reads
        return reads

    def undefined(self, graph: Graph) -> list[Value]:
        """List the values that a graph reads but nothing produces."""
        if graph not in self._undefined:
            self._undefined[graph] = [v for v in graph.values if v.producer is None and v.is_undefined]
        return self._undefined[graph]

    def outer_reads(self, graph: Graph) -> list[Value]:
        """List the drawn values that a subgraph reads from outer graphs."""
        read = [r.value for node in graph.sorted_nodes if node not in self.hidden for r in self.reads(node)]
        read += [self.pairs.source(value) for value in graph.outputs if not self.is_row(value)]
        return [value for value in dict.fromkeys(read) if value.graph is not graph]

    def _fold_passed_weights(self, body: Graph) -> None:
        """Fold the weights and sizes that a Loop or Scan carries unchanged, unless its copy is read."""
        for given, formal, returned, result in unchanged_values(body):
            is_read_later = result is not None and (result.uses or result in self._results)
            if is_read_later or not self.is_row(given):
                continue
            for value in (formal, returned):
                self._origins[value], self.passed_through[value] = (), self.passed_through.get(given, given)
            if returned.producer is not None and body.parent is not None:
                self.hidden.add(returned.producer)
                self._hosts[returned.producer] = body.parent

    def _fold(self, graph: Graph) -> None:
        # A graph without inputs is entirely constant, so folding would leave nothing to draw.
        has_input = bool(graph.captures) or any(value.initializer is None for value in graph.inputs)
        folded, is_onnx = self._origins, graph.dialect is None
        for node in graph.sorted_nodes:
            first = node.inputs[0] if is_onnx and node.inputs else None
            if first and first.producer and first not in folded and node.op_type not in _SHAPE_READERS:
                continue  # Most nodes compute with drawn data, so this saves time.
            origins = self._folded_origins(node) if has_input or node.op_type == "Constant" else None
            if origins is None:
                continue
            outputs = list(filter(None, node.outputs))
            if any(map(_USES, outputs)) and self._results.isdisjoint(outputs):
                self.hidden.add(node)
                for value in outputs:
                    self._origins[value] = origins

    def _fold_pairs(self, model: Model) -> None:
        pairs = self.pairs
        pairs.fold(model, self.is_row, lambda value: self.is_row(value) and not self.origins(value))
        self.hidden.update(pairs.of_node)
        self._hosts.update({node: host for node in pairs.of_node if (host := pairs.producer(node))})
        self._results.update([pairs.source(value) for value in self._results])

    def _folded_origins(self, node: Node) -> tuple[Value, ...] | None:
        """Return the origins of a node's outputs if the node can be folded, or None if it must be drawn."""
        if node.subgraphs or node.function is not None or is_random(node):
            return None
        origins: tuple[Value, ...] = ()
        for value in filter(None, node.inputs):
            if value in self._origins:
                origins += self._origins[value]
            elif value.initializer is None or value.producer is not None:
                reads_shape = self._folds_arithmetic and node.standard_type in _SHAPE_READERS
                # In a cycle, a folded node could end up as its own host.
                return (value,) if reads_shape and value.producer is not node else None
        if not origins:
            return () if node.is_constant or (any(node.inputs) and self._folds_weights) else None
        operator = node.standard_type
        if not operator or not (operator in _SHAPE_ARITHMETIC or self._is_as_long_as_a_shape(node)):
            return None
        operands = node.inputs[:1] if operator in _REARRANGING else node.inputs
        if any(_is_large_weight(value) for value in operands if value):
            return None
        return tuple(dict.fromkeys(origins))[:_MOST_ORIGINS]

    def _is_as_long_as_a_shape(self, node: Node) -> bool:
        """Tell whether the output is as small as a shape, as in exporters' ConstantOfShape(Shape(shape))."""
        if node.onnx_type in _SHAPE_READERS:
            return True
        shape_node = node.inputs[0].producer if node.op_type == "ConstantOfShape" and node.inputs[0] else None
        return (
            shape_node is not None and shape_node.op_type == "Shape" and shape_node.inputs[0] in self._origins
        )

    def _attach_shape_only_reads(self, model: Model) -> None:
        """Connect a value that is read only for its shape to the shape's user, or it would look unused."""
        hidden = self.hidden
        read = {value for node in hidden for value in node.inputs}.difference(self._origins)
        for value in filter(read.__contains__, model.values) if read else ():
            if value in self._results or self.is_row(value):
                continue
            uses = self.pairs.uses(value)
            if value.producer not in hidden and all(use.node in hidden for use in uses):
                self._shape_only_reads.setdefault(self.host(uses[0].node), []).append(value)


def is_random(node: Node) -> bool:
    """Tell whether a node may give different results for the same inputs, as an unknown operator may."""
    if dialect := node.graph.dialect:
        return not dialect.passes_weight(node) and node.onnx_type in (*RANDOM, "")
    return node.op_type in RANDOM


def _is_large_weight(value: Value) -> bool:
    """Tell whether a value is a weight too large to be part of a shape, such as position embeddings."""
    tensor = stored_tensor(value) or value.initializer
    return tensor is not None and tensor.count > FEW_ELEMENTS


def stored_tensor(value: Value) -> Tensor | None:
    """Return the tensor that a value stores. For drawing, an input's default counts as stored."""
    return constant_tensor(value, defaults="always", any_domain=True)


def stored_elements(value: Value | None) -> Sequence[Element] | None:
    """Return the elements of a small constant, following Identity and CastLike nodes back to it."""
    value = skip_copies(value, 3, ("Identity", "CastLike"))
    return constant_elements(value, defaults="always", any_domain=True)
