"""Graphs, nodes and values. Each value links to its producer and to its consumers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from viewer.ir.dialect import Dialect
from viewer.ir.tensor import Tensor
from viewer.ir.types import ValueType


@dataclass(eq=False, slots=True)
class Attribute:
    name: str
    type: str
    """The spec's name in lower case: float, ints, tensor, graph, sparse_tensor, type_proto..."""
    value: Any
    """A number, str, Tensor, Graph or ValueType, or a sequence of them. None for a reference."""
    reference: str = ""
    """In a function body, the caller's attribute that supplies the value."""
    doc: str = ""


class Use(NamedTuple):
    node: Node
    slot: int


@dataclass(eq=False, slots=True, repr=False)
class Value:
    index: int
    """Its position in Model.values."""
    name: str
    graph: Graph
    """The graph that defines it."""
    producer: Node | None = None
    uses: list[Use] = field(default_factory=list)
    """Every input slot that consumes the value, including those in subgraphs."""
    initializer: Tensor | None = None
    is_input: bool = False
    """With an initializer, True means an input with a default. IR version 3's weights are not inputs."""
    declared: ValueType | None = None
    doc: str = ""
    metadata: Mapping[str, str] | None = None

    @property
    def id(self) -> str:
        return f"v{self.index}"

    @property
    def is_undefined(self) -> bool:
        return self.producer is None and self.initializer is None and not self.is_input


@dataclass(eq=False, slots=True, repr=False)
class Node:
    index: int
    """Its position in Model.nodes."""
    name: str
    op_type: str
    domain: str
    """Empty for the standard domain, however the file spells it."""
    graph: Graph
    inputs: list[Value | None]
    outputs: list[Value | None]
    attributes: Sequence[Attribute]
    metadata: Mapping[str, str]
    overload: str = ""
    doc: str = ""
    subgraphs: Sequence[Graph] = ()
    captures: Sequence[Value] = ()
    """The values from outer graphs that this node's subgraphs read, at any depth."""
    function: Graph | None = None
    """The body of the model-local function that this node calls."""
    former_reads: Sequence[Value] = ()
    """In a comparison of two models, the outputs of removed nodes that this node consumed before."""

    @property
    def id(self) -> str:
        return f"n{self.index}"

    def input(self, slot: int) -> Value | None:
        """Return the input in a slot, or None if it is omitted."""
        return self.inputs[slot] if slot < len(self.inputs) else None

    def attribute(self, name: str) -> Attribute | None:
        return next((found for found in self.attributes if found.name == name), None)

    def setting(self, name: str, default: Any = None) -> Any:
        """Return an attribute's value, or None if the attribute refers to a function's caller."""
        attribute = self.attribute(name)
        return default if attribute is None else attribute.value

    @property
    def onnx_operators(self) -> tuple[str, ...]:
        """Name the ONNX operators that the node performs. For an ONNX node, that is its own `op_type`."""
        dialect = self.graph.dialect
        return (self.op_type,) if dialect is None else dialect.onnx_operators(self)

    @property
    def onnx_type(self) -> str:
        """Return the first of `onnx_operators`, or "". It says nothing about operands and attributes."""
        dialect = self.graph.dialect
        return self.op_type if dialect is None else next(iter(dialect.onnx_operators(self)), "")

    @property
    def standard_type(self) -> str:
        """Return `onnx_type`, or "" for an ONNX node outside the standard domain."""
        return "" if self.domain and self.graph.dialect is None else self.onnx_type

    @property
    def is_constant(self) -> bool:
        """Tell whether the node has the name and domain of the standard Constant operator."""
        return self.op_type == "Constant" and not self.domain


CallStack = tuple[Node, ...]
"""A call stack: the call nodes, outermost first, that lead to a function's body."""


@dataclass(eq=False, slots=True, repr=False)
class Graph:
    index: int
    """Its position in Model.graphs."""
    name: str
    kind: Literal["main", "subgraph", "function", "training"]
    opsets: Mapping[str, int]
    """The versions in force here: the enclosing function's, else the model's."""
    parent: Node | None = None
    parent_attribute: str = ""
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    """In file order."""
    sorted_nodes: list[Node] = field(default_factory=list)
    """In topological order (captures included) as far as cycles allow, and otherwise in file order."""
    values: list[Value] = field(default_factory=list)
    """The values that this graph defines."""
    captures: Sequence[Value] = ()
    """The values from outer graphs that this graph or one of its subgraphs reads."""
    doc: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    domain: str = ""
    overload: str = ""
    parameters: Mapping[str, Attribute | None] = field(default_factory=dict)
    """A function's attribute parameters, with their defaults."""
    dialect: Dialect | None = None
    """The model's dialect, which its `Document` copies here."""

    @property
    def id(self) -> str:
        return f"g{self.index}"

    @property
    def top(self) -> Graph:
        """Return the main graph, function or training graph that contains this graph."""
        graph = self
        while graph.parent is not None:
            graph = graph.parent.graph
        return graph

    def with_nested(self) -> list[Graph]:
        """List this graph and all its subgraphs, each after its parent. Calls are not followed."""
        graphs = [self]
        for graph in graphs:
            graphs += [body for node in graph.nodes if node.subgraphs for body in node.subgraphs]
        return graphs


class Binding(NamedTuple):
    """A quantization annotation or a training binding. A name that matches no value stays a string."""

    kind: Literal["quantization", "training"]
    subject: Value | str
    role: str
    partner: Value | str


@dataclass(eq=False, slots=True, repr=False)
class Model:
    ir_version: int
    opsets: Mapping[str, int]
    graphs: list[Graph]
    """The main graph first, then every nested graph, function and training graph."""
    nodes: list[Node]
    values: list[Value]
    producer_name: str = ""
    producer_version: str = ""
    domain: str = ""
    version: int = 0
    doc: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    room_for_calls: int = 0
    """The budget for repeated function calls. See `viewer.ir.expansion.room_for_calls`."""
    dialect: Dialect | None = None
    """What the nodes mean. None if they are ONNX operators."""

    @property
    def main(self) -> Graph:
        return self.graphs[0]


def ancestors(values: Iterable[Value | None]) -> set[Value]:
    """Return the values and all that they are computed from, including what subgraphs capture."""
    found: set[Value] = set()
    pending = list(values)
    while pending:
        if (value := pending.pop()) and value not in found:
            found.add(value)
            pending += (*value.producer.inputs, *value.producer.captures) if value.producer else ()
    return found
