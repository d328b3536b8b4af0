"""What `viewer.load` returns. Unlike `viewer.ir`, which serves the picture, this is a public promise."""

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
    """A stored tensor, without its payload."""

    dtype: str | None
    shape: tuple[int, ...]
    nbytes: int | None
    elements: tuple[Element, ...] | None
    """Flat, when there are at most 64 and they can be read."""

    def __repr__(self) -> str:
        return f"<Tensor {self.dtype or 'unknown'}{shape_text(self.shape)}>"


@dataclass(frozen=True, slots=True)
class Attribute:
    type: str
    """int, floats, tensor, graph..."""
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
    """The graph that defines it."""
    type: Type | None
    source: Literal["declared", "inferred"] | None
    doc: str
    metadata: Mapping[str, str]
    initializer: Tensor | None = None
    producer: Node | None = None
    consumers: Sequence[Node] = ()
    """Each node that reads it, once, those in nested graphs included."""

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
    """None is an omitted slot."""
    outputs: Sequence[Value | None]
    attributes: Mapping[str, Attribute]
    function: Graph | None
    """The body of the model's function that it calls."""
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
    """In file order, without those of nested graphs."""
    values: Sequence[Value] = ()
    """Those it defines."""

    def node(self, name: str) -> Node:
        """The first node of that name. Raises KeyError if there is none."""
        for node in self.nodes:
            if node.name == name:
                return node
        raise KeyError(f"Graph {self.name!r} has no node named {name!r}.")

    def value(self, name: str) -> Value:
        """The first value of that name that it defines. Raises KeyError if there is none."""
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
        """The Model JSON, as `viewer export` writes it."""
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
