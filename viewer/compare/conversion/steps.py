"""Reduces a graph to the steps that a converter preserves.

A fused node is several steps. A bias, scale or BatchNormalization belongs to the step before it. Nodes that
only move, pad or cast data lie on the edges, and nodes that compute shapes or constants are left out.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from viewer.compare.conversion.operators import dialect_of, is_channel_scale, skip_bias
from viewer.formats.document import Document
from viewer.ir import Graph, Node, Value
from viewer.ir.constants import constant_elements
from viewer.shapes import Shapes

LINEAR = frozenset(("Conv", "ConvTranspose", "MatMul"))
CONTROL = frozenset(("If", "Loop"))
AFFINE = "Affine"
"""The kind of a step that scales and shifts by constants."""
RESHAPES = frozenset(("Reshape", "Flatten", "Squeeze", "Unsqueeze"))
COPIES = frozenset(("Identity", "Dropout", "Cast", "CastLike", "QuantizeLinear", "DequantizeLinear"))
ARITHMETIC = frozenset(("Add", "Sub", "Mul", "Div"))
_MOVES = RESHAPES | COPIES | {"Transpose", "Pad"}
_KINDS = {"Gemm": "MatMul", "GlobalAveragePool": "ReduceMean", "GlobalMaxPool": "ReduceMax", "Scan": "Loop"}


class Edge(NamedTuple):
    step: Step
    output: int = 0
    moves: tuple[Node, ...] = ()
    """The nodes that move, pad or cast the step's result on its way, in order."""


@dataclass(eq=False, repr=False)
class Step:
    kind: str
    """An ONNX operator, `AFFINE`, "Input", or the node's own operator if it has no ONNX counterpart."""
    nodes: list[Node]
    inputs: list[Edge]
    outputs: list[Value | None]
    """Empty if the result exists only inside a fused node."""
    constants: list[Value] = field(default_factory=list)
    """The constant operands, other than those of `affine`."""
    affine: list[Node] = field(default_factory=list)
    """The nodes that scale and shift the result."""
    is_opaque: bool = False
    readers: list[tuple[Step, int]] = field(default_factory=list)
    position: int = 0


class Side:
    """One of the two models."""

    def __init__(self, document: Document, shapes: Shapes) -> None:
        self.document, self.model, self.shapes = document, document.model, shapes
        self.dialect = dialect_of(self.model)
        self.data: set[Value] = set()
        """The values that depend on the elements of an input, and not only on its shape."""
        self.passed: dict[Value, Value] = {}
        """For a subgraph's input that is always the same constant, that constant."""
        self.static: set[Node] = set()
        self.steps: dict[Graph, list[Step]] = {}
        self.edges: dict[tuple[Graph, Value], Edge] = {}
        graphs = self.model.main.with_nested()
        self._outputs = {graph: set(graph.outputs) for graph in self.model.graphs}
        self.nodes = [node for graph in graphs for node in graph.sorted_nodes]
        for graph in graphs:
            self._add_graph(graph)

    def operator(self, node: Node) -> str:
        return next(iter(self.dialect.onnx_operators(node)), "")

    def names(self, node: Node) -> set[str]:
        own = (value.name for value in node.outputs if value)
        return {node.name, *own, *self.dialect.source_names(node)} - {""}

    def shape(self, value: Value) -> tuple[int | str | None, ...] | None:
        known = self.shapes.of(value)
        return known.shape if known else None

    def keeps_all(self, node: Node) -> bool:
        """Tell whether the node is a Slice or an Expand that leaves the shape as it is."""
        if self.operator(node) not in ("Slice", "Expand"):
            return False
        starts, ends, steps = (constant_elements(node.input(slot), defaults="never") for slot in (1, 2, 4))
        is_unit = node.input(4) is None or set(steps or ()) == {1}
        if set(starts or ()) == {0} and set(ends or ()) == {2**63 - 1} and is_unit:
            return True
        shapes = [self.shape(value) for value in (*node.inputs[:1], *node.outputs) if value]
        return len(shapes) == 2 and shapes[0] == shapes[1] and None not in (shapes[0] or [None])

    def ports(self, graph: Graph) -> list[Value]:
        """List the data that enters a graph."""
        return [value for value in (*graph.inputs, *graph.captures) if value in self.data]

    def _add_graph(self, graph: Graph) -> None:
        if (node := graph.parent) and (bound := self.dialect.body_ports(graph)):
            for value, (role, slot) in zip(graph.inputs, bound[0], strict=False):
                outer = None if role or slot is None else node.input(slot)
                if outer and outer not in self.data:
                    self.passed[value] = self.passed.get(outer, outer)
        self.data.update(v for v in graph.inputs if v.initializer is None and v not in self.passed)
        steps = self.steps[graph] = []
        for value in self.ports(graph):
            steps.append(Step("Input", [], [], [value]))
            self.edges[graph, value] = Edge(steps[-1])
        for node in graph.sorted_nodes:
            self._add_node(node, steps)
        for position, step in enumerate(steps):
            step.position = position
            for slot, edge in enumerate(step.inputs):
                edge.step.readers.append((step, slot))

    def _add_node(self, node: Node, steps: list[Step]) -> None:
        graph, operators = node.graph, self.dialect.onnx_operators(node)
        first = operators[0] if operators else ""
        read = [value for value in (*node.inputs, *node.captures) if value and (graph, value) in self.edges]
        if first in _MOVES:
            read = [value for value in read[:1] if value is node.input(0)]
        if not (read or node.subgraphs) or first in ("Shape", "Size"):
            self.static.add(node)
            return
        self.data.update(filter(None, node.outputs))
        inputs = [self.edges[graph, value] for value in read]
        if operators and _MOVES.issuperset(operators) and inputs:
            for value in filter(None, node.outputs):
                self.edges[graph, value] = inputs[0]._replace(moves=(*inputs[0].moves, node))
            return
        operators = tuple(each for each in operators if each not in _MOVES)
        made = self._steps_of(node, operators, inputs, read)
        steps += [step for step in made if step.nodes == [node]]
        made[-1].outputs = node.outputs
        for slot, result in enumerate(node.outputs):
            if result is not None:
                # The later outputs of a fused node are the results of its first step.
                step = made[0] if slot else made[-1]
                self.edges[graph, result] = Edge(step, slot if step.kind in ("Split", "TopK") else 0)

    def _steps_of(
        self, node: Node, operators: tuple[str, ...], inputs: list[Edge], read: list[Value]
    ) -> list[Step]:
        first, *rest = operators or (node.op_type,)
        constants = [value for value in node.inputs if value and value not in self.data]
        kind = _KINDS.get(first, first)
        added = [inputs.pop()] if kind == "Conv" and "Add" in rest and len(inputs) > 1 else []
        if first == "Gemm" and len(inputs) > 1 and node.input(2) is read[-1]:
            added, rest = [inputs.pop()], ["Add", *rest]
        step = Step(kind, [node], inputs, [], constants, is_opaque=not operators)
        if operators and len(inputs) == 1 and self._is_affine(node, first, read[0]):
            before = inputs[0].step
            constants = [value for value in node.inputs[2:] if value and first in ARITHMETIC]
            if before.kind in (*LINEAR, AFFINE) and self._is_sole_reader(inputs[0], read[0]):
                step = before
                step.nodes.append(node)
                step.affine.append(node)
                step.outputs = []
            else:
                step = Step(AFFINE, [node], inputs, [], affine=[node])
        elif kind in ARITHMETIC and rest:
            step.constants = []
            layer = inputs[0].step if len(inputs) == 2 and skip_bias(node) else None
            if layer and layer.kind in LINEAR and self._is_sole_reader(inputs[0], read[0]):
                layer.nodes.append(node)
                layer.affine.append(node)
                layer.outputs = []
                constants = [value for value in constants if value is not skip_bias(node)]
        else:
            constants = []
        made = [step]
        for operator in rest:
            if operator != "Add" or added:
                edges = [Edge(made[-1]), *(added if operator == "Add" else ())]
                if (first, operator) == ("Sigmoid", "Mul"):  # Swish multiplies by its own input.
                    edges += inputs[:1]
                made.append(Step(_KINDS.get(operator, operator), [node], edges, [], constants))
        return made

    def _is_affine(self, node: Node, operator: str, read: Value) -> bool:
        if is_channel_scale(node):
            return True
        is_first = node.input(0) is read
        return operator in ("Add", "Sub", "Mul") or (operator in ("Div", "BatchNormalization") and is_first)

    def _is_sole_reader(self, edge: Edge, read: Value) -> bool:
        is_copy = all(self.operator(node) == "Identity" for node in edge.moves)
        return is_copy and all(map(self._is_read_once, [read, *(n.inputs[0] or read for n in edge.moves)]))

    def _is_read_once(self, value: Value) -> bool:
        readers = [use for use in value.uses if self.operator(use.node) != "Shape"]
        return len(readers) == 1 and value not in self._outputs[value.graph]
