"""Decides which nodes become rows in the boxes that read them, and what is left to draw as edges."""

from __future__ import annotations

from typing import NamedTuple

from viewer.ir import Graph, Model, Node, Tensor, Value
from viewer.ir.tensor import FEW_ELEMENTS

RANDOM = frozenset(
    {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"}
)
_MEASURES = frozenset({"Shape", "Size"})
_SHAPE_ARITHMETIC = frozenset(
    """Abs Add And Cast CastLike Ceil Clip Concat Div Equal Floor Gather Greater GreaterOrEqual Identity Less
    LessOrEqual Max Min Mod Mul Neg Not Or Pow Reciprocal ReduceMax ReduceMin ReduceProd ReduceSum Reshape
    Slice Split Sqrt Squeeze Sub Transpose Unsqueeze Where""".split()  # noqa: SIM905
)
_REARRANGING = frozenset({"Concat", "Gather", "Reshape", "Slice", "Split", "Squeeze", "Unsqueeze"})
"""Their other operands are like the first, or are indexes, and decoding those is slow."""
_MOST_ORIGINS = 2


class Read(NamedTuple):
    """Something that a drawn node needs from another box."""

    value: Value
    slot: int | None
    """None when it is read indirectly: by a subgraph, or for its shape."""


class Folding:
    def __init__(self, model: Model, *, weights: bool = True, arithmetic: bool = True) -> None:
        """The flags choose which chains fold. Initializers and Constants always do."""
        self._folds_weights, self._folds_arithmetic = weights, arithmetic
        self.hidden: set[Node] = set()
        self._origins: dict[Value, tuple[Value, ...]] = {}
        """For each computed value that is folded, the drawn values whose shape it comes from."""
        self._results = {value for graph in model.graphs for value in graph.outputs}
        self._hosts: dict[Node, Node] = {}
        self._measured: dict[Node, list[Value]] = {}
        self._reads: dict[Node, list[Read]] = {}
        self._undefined: dict[Graph, list[Value]] = {}
        for graph in model.graphs:
            self._fold(graph)
        self._attach_measured_values(model)

    def is_row(self, value: Value) -> bool:
        return value in self._origins or (value.initializer is not None and value.producer is None)

    def origins(self, value: Value) -> tuple[Value, ...]:
        """Empty for a constant."""
        return self._origins.get(value, ())

    def host(self, node: Node) -> Node:
        """The drawn node that stands for this one: itself, or the first that its result reaches."""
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
        indirect += self._measured.get(node, ())
        if not reads and not indirect:
            # Otherwise a Range over a measured length would hang in the air.
            indirect = [origin for v in node.inputs if v for origin in self.origins(v)][:_MOST_ORIGINS]
        indirect += node.former_reads
        if indirect:
            direct = {read.value for read in reads}
            reads += [Read(value, None) for value in dict.fromkeys(indirect) if value not in direct]
        self._reads[node] = reads
        return reads

    def undefined(self, graph: Graph) -> list[Value]:
        """The values that are read although nothing makes them."""
        if graph not in self._undefined:
            self._undefined[graph] = [v for v in graph.values if v.producer is None and v.is_undefined]
        return self._undefined[graph]

    def outer_reads(self, graph: Graph) -> list[Value]:
        """The drawn values that reach a subgraph from outside."""
        read = [r.value for node in graph.sorted_nodes if node not in self.hidden for r in self.reads(node)]
        read += [value for value in graph.outputs if not self.is_row(value)]
        return [value for value in dict.fromkeys(read) if value.graph is not graph]

    def _fold(self, graph: Graph) -> None:
        # Where nothing comes in, all is constant, and folding would leave nothing to see.
        is_fed = bool(graph.captures) or any(value.initializer is None for value in graph.inputs)
        for node in graph.sorted_nodes:
            origins = self._folded_origins(node) if is_fed or node.op_type == "Constant" else None
            if origins is None:
                continue
            made = [value for value in node.outputs if value]
            if any(value.uses for value in made) and self._results.isdisjoint(made):
                self.hidden.add(node)
                for value in made:
                    self._origins[value] = origins

    def _folded_origins(self, node: Node) -> tuple[Value, ...] | None:
        """None when the node must be drawn."""
        if node.subgraphs or node.function is not None or node.op_type in RANDOM:
            return None
        origins: tuple[Value, ...] = ()
        is_fed = False
        for value in node.inputs:
            if value is None:
                continue
            is_fed = True
            if value in self._origins:
                origins += self._origins[value]
            elif value.initializer is None or value.producer is not None:
                is_measure = self._folds_arithmetic and node.op_type in _MEASURES and not node.domain
                # In a cycle, a folded node could end up as its own host.
                return (value,) if is_measure and value.producer is not node else None
        if not origins:
            is_constant = node.is_constant
            return () if is_constant or (is_fed and self._folds_weights) else None
        if node.domain or not (node.op_type in _SHAPE_ARITHMETIC or self._is_as_long_as_a_shape(node)):
            return None
        operands = node.inputs[:1] if node.op_type in _REARRANGING else node.inputs
        if any(_is_table(value) for value in operands if value):
            return None
        return tuple(dict.fromkeys(origins))[:_MOST_ORIGINS]

    def _is_as_long_as_a_shape(self, node: Node) -> bool:
        """Exporters make a vector of ones, one for each dim, as ConstantOfShape(Shape(a shape))."""
        if node.op_type in _MEASURES:
            return True
        measure = node.inputs[0].producer if node.op_type == "ConstantOfShape" and node.inputs[0] else None
        return measure is not None and measure.op_type == "Shape" and measure.inputs[0] in self._origins

    def _attach_measured_values(self, model: Model) -> None:
        """A value that is read only for its shape would look dead, so it leads to where that shape goes."""
        hidden = self.hidden
        for value in model.values:
            if not value.uses or value in self._results or self.is_row(value):
                continue
            if all(use.node in hidden for use in value.uses):
                self._measured.setdefault(self.host(value.uses[0].node), []).append(value)


def _is_table(value: Value) -> bool:
    """A weight too large to be part of a shape, such as position embeddings cut to a measured length."""
    tensor = value.initializer
    if value.producer is not None and value.producer.op_type == "Constant":
        tensor = next((a.value for a in value.producer.attributes if isinstance(a.value, Tensor)), None)
    return tensor is not None and tensor.count > FEW_ELEMENTS
