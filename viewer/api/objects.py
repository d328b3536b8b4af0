"""The objects that `viewer.load` returns. Unlike the internal `viewer.ir`, they are public API."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from viewer.ir import Dim, Element, ValueType
from viewer.ir.text import counted, shape_text, type_text

_MOST_PORTS_SHOWN = 8


@dataclass(frozen=True, slots=True, repr=False)
class Type:
    kind: str
    """tensor, sparse_tensor, sequence, map, optional or opaque."""
    dtype: str | None = None
    """A tensor's element type, in NumPy's and ml_dtypes' spelling."""
    shape: tuple[Dim, ...] | None = None
    """Numbers, names or formulas, and None for an unknown dim. None when the rank is unknown."""
    element: Type | None = None
    """What a sequence, map or optional holds."""
    key: str | None = None
    """A map's key type."""
    opaque_name: str = ""

    def __str__(self) -> str:
        return type_text(self._inner())

    def __repr__(self) -> str:
        return f"<Type {self}>"

    def _inner(self) -> ValueType:
        element = self.element._inner() if self.element else None
        return ValueType(self.kind, self.key or self.dtype, self.shape, element, opaque_name=self.opaque_name)


@dataclass(frozen=True, slots=True, repr=False)
class Tensor:
    """A stored tensor, without its data."""

    dtype: str | None
    shape: tuple[int, ...]
    nbytes: int | None
    elements: tuple[Element, ...] | None
    """The flattened values, if there are at most 64 and they can be read."""

    def __repr__(self) -> str:
        return f"<Tensor {self.dtype or 'unknown'}{shape_text(self.shape)}>"


@dataclass(frozen=True, slots=True)
class Attribute:
    type: str
    """The attribute's type, such as int, floats, tensor or graph."""
    value: Any
    """A number, str, Tensor, Graph or Type, or a tuple of them. None for a reference."""
    truncated: bool = False
    """Whether a very long list or string was cut."""
    reference: str = ""
    """In a function, the caller's attribute that supplies the value."""


@dataclass(eq=False, slots=True, repr=False)
class Value:
    id: str
    name: str
    graph: Graph
    """The graph that defines the value."""
    type: Type | None
    source: Literal["declared", "inferred"] | None
    doc: str
    metadata: Mapping[str, str]
    initializer: Tensor | None = None
    producer: Node | None = None
    consumers: Sequence[Node] = ()
    """Each node that uses the value, listed once. Nodes in subgraphs are included."""

    @property
    def dtype(self) -> str | None:
        return self.type.dtype if self.type else None

    @property
    def shape(self) -> tuple[Dim, ...] | None:
        return self.type.shape if self.type else None

    def __repr__(self) -> str:
        return f"<Value {self.name!r}: {self.type or 'unknown'}>"


@dataclass(eq=False, slots=True, repr=False)
class Node:
    id: str
    name: str
    op_type: str
    domain: str
    """Empty for the standard domain."""
    graph: Graph
    inputs: Sequence[Value | None]
    """None stands for an omitted optional input."""
    outputs: Sequence[Value | None]
    attributes: Mapping[str, Attribute]
    function: Graph | None
    """The body of the model-local function that the node calls, if any."""
    doc: str
    metadata: Mapping[str, str]

    def __repr__(self) -> str:
        made = ", ".join(str(value.type or "unknown") for value in self.outputs if value)
        return f"<Node {self.op_type} {self.name!r}{' -> ' + made if made else ''}>"


@dataclass(eq=False, slots=True, repr=False)
class Graph:
    id: str
    name: str
    kind: Literal["main", "subgraph", "function", "training"]
    doc: str
    metadata: Mapping[str, str]
    parent: Node | None = None
    inputs: Sequence[Value] = ()
    outputs: Sequence[Value] = ()
    nodes: Sequence[Node] = ()
    """The nodes in file order, without the nodes of subgraphs."""
    values: Sequence[Value] = ()
    """The values that this graph defines."""

    def node(self, name: str) -> Node:
        """Return the first node with this name. Raise KeyError if there is none."""
        for node in self.nodes:
            if node.name == name:
                return node
        raise KeyError(f"Graph {self.name!r} has no node named {name!r}.")

    def value(self, name: str) -> Value:
        """Return the first value with this name that the graph defines. Raise KeyError if there is none."""
        for value in self.values:
            if value.name == name:
                return value
        raise KeyError(f"Graph {self.name!r} defines no value named {name!r}.")

    def __repr__(self) -> str:
        return f"<Graph {self.name!r}: {self.kind}, {counted(len(self.nodes), 'node')}>"


@dataclass(eq=False, slots=True, repr=False)
class Model:
    ir_version: int
    opsets: Mapping[str, int]
    producer: str
    doc: str
    metadata: Mapping[str, str]
    missing_files: Sequence[str]
    """The external data files that were not found."""
    graphs: Sequence[Graph]
    """The main graph first, then every nested graph, function and training graph."""
    _json: bytes = field(repr=False)

    @property
    def graph(self) -> Graph:
        """The main graph."""
        return self.graphs[0]

    def to_json(self) -> str:
        """Return the Model JSON, as `viewer export` writes it."""
        return self._json.decode()

    def __repr__(self) -> str:
        facts = [counted(len(self.graph.nodes), "node")]
        if len(self.graphs) > 1:
            facts.append(counted(len(self.graphs) - 1, "more graph"))
        if "" in self.opsets:
            facts.append(f"opset {self.opsets['']}")
        lines = [f"<Model {self.graph.name!r}: {', '.join(facts)}"]
        for side, values in (("input ", self.graph.inputs), ("output", self.graph.outputs)):
            shown, rest = values[:_MOST_PORTS_SHOWN], values[_MOST_PORTS_SHOWN:]
            lines += [f"  {side} {value.name!r}: {value.type or 'unknown'}" for value in shown]
            if rest:
                lines.append(f"  and {counted(len(rest), 'more ' + side.strip())}")
        return "\n".join(lines) + ">"
