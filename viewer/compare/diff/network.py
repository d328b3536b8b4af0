"""Represents a whole model as one network of labelled vertices. The labels do not depend on names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from viewer.compare.diff.attributes import NO_SETTINGS, NodeAttributes, function_settings, node_settings
from viewer.compare.diff.contents import Content, Reading, read_content
from viewer.formats.onnx import Source
from viewer.ir import Attribute, Graph, Node, Tensor, Value
from viewer.ir.constants import attribute_data
from viewer.ir.keys import Part

Edge = tuple[int, "Vertex"]
"""A number that identifies the two slots that the edge connects, and the vertex at its other end."""
Numbers = defaultdict[Hashable, int]
"""Gives each distinct key a small integer. Both models share one instance."""
Hashes = dict["Vertex", int]
Edges = Callable[["Vertex"], list[Edge]]

SOURCES: Edges = attrgetter("sources")
CONSUMERS: Edges = attrgetter("consumers")
_ROUNDS = 3


@dataclass(eq=False, slots=True, repr=False)
class Vertex:
    """A node, a value without a producer, a graph, or one of the model's outputs."""

    part: Part | None
    name: str
    home: Vertex | None
    """The vertex of the graph that contains this one. Vertices match only if their graphs match."""
    kind: int
    """Identifies the operator, or marks a weight. Partners must have the same kind."""
    form: int
    """Identifies the kind together with the attributes or the type."""
    label: int
    """Identifies the form together with the stored values."""
    values: list[Value | None] = field(default_factory=list)
    reads: Sequence[Value | None] = ()
    """A node's inputs, a body's outputs, or the value of a model output."""
    settings: NodeAttributes = NO_SETTINGS
    content: Content | None = None
    """Set for a weight. Initializers and Constants are treated alike here."""
    sources: list[Edge] = field(default_factory=list)
    consumers: list[Edge] = field(default_factory=list)
    members: list[Vertex] = field(default_factory=list)
    partner: Vertex | None = None
    # These hashes are set, and explained, by `_add_signatures`.
    own: int = 0
    near: int = 0
    above: int = 0
    below: int = 0
    outline: int = 0
    colour: int = 0


class Network:
    def __init__(
        self, source: Source, numbers: Numbers, ports: Mapping[object, int], reading: Reading
    ) -> None:
        """`ports` numbers the model's paired inputs (by value) and outputs (by position)."""
        self._source, self._numbers, self._ports, self._reading = source, numbers, ports, reading
        self.vertices: list[Vertex] = []
        self.root = self._add(None, "", None, "model")
        self.of: dict[Node | Graph, Vertex] = {}
        self.producers: dict[Value, tuple[Vertex, int]] = {}
        self.outputs: list[Vertex] = []
        self.model = model = source.model
        for graph in model.graphs:
            self._add_graph(graph)
        self.inputs = [self.producers[value][0] for value in model.main.inputs]
        for node in model.nodes:
            self._wire_node(node)
        for graph in model.graphs:
            self._wire_graph(graph)
        for graph in model.graphs:
            home = self.of[graph]
            for vertex in home.members:
                if not vertex.consumers:
                    self._join(vertex, home, "end")
        _add_signatures(self.vertices)

    def _add(
        self,
        part: Part | None,
        name: str,
        home: Vertex | None,
        kind: Hashable,
        form: Hashable = None,
        data: Hashable = None,
    ) -> Vertex:
        numbers = self._numbers
        vertex = Vertex(part, name, home, numbers[kind], numbers[kind, form], numbers[kind, form, data])
        self.vertices.append(vertex)
        if home is not None:
            home.members.append(vertex)
        return vertex

    def _add_graph(self, graph: Graph) -> None:
        outer = self.root if graph.parent is None else self.of[graph.parent.graph]
        name = function_name(graph) if graph.kind == "function" else graph.name
        home = self.of[graph] = self._add(graph, name, outer, ("graph", graph.kind, graph.parent_attribute))
        if graph.kind == "function":
            home.settings = function_settings(self._source, graph, self._reading)
        for value in graph.values:
            if value.producer is None:
                self._give(self._leaf(value, home), [value])
        for node in graph.nodes:
            self.of[node] = self._node(node, home)
            self._give(self.of[node], node.outputs)

    def _give(self, vertex: Vertex, values: list[Value | None]) -> None:
        vertex.values = values
        for slot, value in enumerate(values):
            if value is not None:
                self.producers[value] = vertex, slot

    def _leaf(self, value: Value, home: Vertex) -> Vertex:
        tensor = value.initializer
        content = read_content(self._source, tensor, self._reading) if tensor else None
        if content and not value.is_input:
            return self._weight(value, home, content)
        kind = "input" if value.is_input else "undefined"
        vertex = self._add(value, value.name, home, kind, self._ports.get(value))
        vertex.content = content
        return vertex

    def _weight(self, part: Node | Value, home: Vertex, content: Content) -> Vertex:
        vertex = self._add(part, part.name, home, "weight", (content.dtype, content.shape), content.digest)
        vertex.content = content
        return vertex

    def _node(self, node: Node, home: Vertex) -> Vertex:
        if held := _constant_data(node):
            return self._weight(node, home, read_content(self._source, held, self._reading))
        settings = node_settings(self._source, node, self._reading)
        kind = "call" if node.function else ("node", node.domain, node.op_type, node.overload)
        data = frozenset((name, content.identity) for name, content in settings.weights.items())
        vertex = self._add(node, node.name, home, kind, settings.meaning, data)
        vertex.settings = settings
        return vertex

    def _wire_node(self, node: Node) -> None:
        vertex = self.of[node]
        vertex.reads = node.inputs
        for slot, value in enumerate(node.inputs):
            if value is not None:
                self._read(value, vertex, slot)
        for value in node.captures:
            self._read(value, vertex, "capture")
        seen: Counter[str] = Counter()
        for body in node.subgraphs:
            seen[body.parent_attribute] += 1
            self._join(self.of[body], vertex, (body.parent_attribute, seen[body.parent_attribute]))
        if node.function is not None:
            self._join(self.of[node.function], vertex, "function")

    def _wire_graph(self, graph: Graph) -> None:
        home = self.of[graph]
        for slot, value in enumerate(graph.outputs):
            if graph.kind == "main":
                self.outputs.append(self._add(None, value.name, home, "output", self._ports.get(slot)))
                self._read(value, self.outputs[-1], 0)
                self.outputs[-1].reads = [value]
            else:
                self._read(value, home, slot)
        if graph.kind != "main":
            home.reads = graph.outputs
            for slot, value in enumerate(graph.inputs):
                self._read(value, home, ("input", slot))
                self.producers[value][0].label = self._numbers["input", slot, "of a body"]

    def _read(self, value: Value, consumer: Vertex, slot: Hashable) -> None:
        producer, made_at = self.producers[value]
        self._join(producer, consumer, (made_at, slot))

    def _join(self, source: Vertex, consumer: Vertex, slots: Hashable) -> None:
        tag = self._numbers[slots]
        source.consumers.append((tag, consumer))
        consumer.sources.append((tag, source))


def function_name(function: Graph) -> str:
    return ".".join(filter(None, (function.domain, function.name, function.overload)))


def _constant_data(node: Node) -> Tensor | Attribute | None:
    if not node.is_constant or node.function or node.inputs:
        return None
    has_output = len(node.outputs) == 1 and node.outputs[0] is not None
    return attribute_data(node.attributes[0]) if has_output and len(node.attributes) == 1 else None


def _add_signatures(vertices: list[Vertex]) -> None:
    """Describe each vertex by its surroundings, with hashes that do not depend on names or on file order:

    - `own`: its label, with the large weights that it reads;
    - `near`: its form, with the kinds of its neighbours and the types of its weights;
    - `above`: everything upstream of it;
    - `below`: everything downstream of it;
    - `outline`: everything downstream of it, ignoring the values of weights;
    - `colour`: everything that it is connected to, as in graph colour refinement.
    """
    for vertex in vertices:
        large = [edge[1].label for edge in vertex.sources if is_distinctive(edge[1])]
        vertex.own = hash((vertex.label, *sorted(large))) if large else vertex.label
        sources = sorted(
            [(tag, other.form if other.content else other.kind) for tag, other in vertex.sources]
        )
        consumers = sorted([(tag, other.kind) for tag, other in vertex.consumers])
        vertex.near = hash((vertex.form, *sources, 0, *consumers))
    first, rest = _topological_order(vertices, SOURCES, CONSUMERS)
    last, cyclic = _topological_order(rest, CONSUMERS, SOURCES)

    def down(start: Hashes) -> Hashes:
        return _sweep(start, first, cyclic, reversed(last), SOURCES)

    def up(start: Hashes) -> Hashes:
        return _sweep(start, last, cyclic, reversed(first), CONSUMERS)

    above = down({vertex: vertex.label for vertex in vertices})
    below = up({vertex: vertex.own for vertex in vertices})
    outline = up({vertex: _with_weight_types(vertex) for vertex in vertices})
    colour = up(above)
    for _ in range(_ROUNDS):
        colour = up(down(colour))
    for vertex in vertices:
        vertex.above, vertex.below = above[vertex], below[vertex]
        vertex.outline, vertex.colour = outline[vertex], colour[vertex]


def is_distinctive(vertex: Vertex) -> bool:
    """Tell whether a vertex is a weight whose values are unlikely to occur elsewhere by chance."""
    return vertex.content is not None and vertex.content.digest is not None and vertex.content.is_large


def _with_weight_types(vertex: Vertex) -> int:
    return hash((vertex.form, *[other.form for _, other in vertex.sources if other.content]))


def _topological_order(
    vertices: list[Vertex], before: Edges, after: Edges
) -> tuple[list[Vertex], list[Vertex]]:
    """Return the vertices that can be sorted topologically, in order, and those that a cycle blocks."""
    waiting = dict.fromkeys(vertices, 0)
    for vertex in vertices:
        waiting[vertex] = sum([other in waiting for _, other in before(vertex)])
    ordered = [vertex for vertex in vertices if not waiting[vertex]]
    for vertex in ordered:
        for _, other in after(vertex):
            if other in waiting:
                waiting[other] -= 1
                if not waiting[other]:
                    ordered.append(other)
    return ordered, [vertex for vertex in vertices if waiting[vertex]]


def _sweep(
    start: Hashes, early: Iterable[Vertex], cyclic: list[Vertex], late: Iterable[Vertex], edges: Edges
) -> Hashes:
    """Combine each vertex's hash with its neighbours' hashes.

    Vertices on cycles are updated once, together.
    """
    hashes = dict(start)

    def mixed(vertex: Vertex) -> int:
        return hash((start[vertex], *sorted([(tag, hashes[other]) for tag, other in edges(vertex)])))

    for vertex in early:
        hashes[vertex] = mixed(vertex)
    hashes.update([(vertex, mixed(vertex)) for vertex in cyclic])
    for vertex in late:
        hashes[vertex] = mixed(vertex)
    return hashes
