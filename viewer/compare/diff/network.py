"""Represents a whole model as one network of labelled vertices. The labels do not depend on names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from viewer.compare.diff.attributes import NO_SETTINGS, NodeAttributes, function_settings, node_settings
from viewer.compare.diff.contents import Content, Reading, has_content, read_content
from viewer.formats.onnx import Source
from viewer.ir import Graph, Node, Value

Edge = tuple[int, "Vertex"]
"""A number that identifies the two slots that the edge connects, and the vertex at its other end."""


class Numbers(dict[Hashable, int]):
    """Gives each distinct key a small integer. Both models share one instance."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


@dataclass(eq=False, slots=True, repr=False)
class Vertex:
    """A node, a value without a producer, a graph, or one of the model's outputs."""

    part: Node | Value | Graph | None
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
    # These hashes are set, and explained, by `add_signatures`.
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

    def _add(
        self,
        part: Node | Value | Graph | None,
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
            return self._weight(value, value.name, home, content)
        kind = "input" if value.is_input else "undefined"
        vertex = self._add(value, value.name, home, kind, self._ports.get(value))
        vertex.content = content
        return vertex

    def _weight(self, part: Node | Value, name: str, home: Vertex, content: Content) -> Vertex:
        vertex = self._add(part, name, home, "weight", (content.dtype, content.shape), content.digest)
        vertex.content = content
        return vertex

    def _node(self, node: Node, home: Vertex) -> Vertex:
        if _is_constant(node):
            content = read_content(self._source, node.attributes[0], self._reading)
            return self._weight(node, node.name, home, content)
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


def _is_constant(node: Node) -> bool:
    if not node.is_constant or node.function or node.inputs:
        return False
    has_output = len(node.outputs) == 1 and node.outputs[0] is not None
    return has_output and len(node.attributes) == 1 and has_content(node.attributes[0])
