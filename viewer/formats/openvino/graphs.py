"""Build the Model. A Const becomes an initializer, a Parameter an input, and a Result an output."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from xml.etree.ElementTree import Element

from viewer.errors import ViewerError
from viewer.formats.onnx.order import sort_nodes
from viewer.formats.openvino import fields, ports
from viewer.formats.openvino.ranks import forget_false_scalars
from viewer.formats.openvino.weights import Weights
from viewer.formats.openvino.xml_tree import DamagedError
from viewer.ir import Attribute, Graph, Model, Node, Use, Value, ValueType
from viewer.ir.tensor import LEFT_OUT
from viewer.settings import Settings

DOMAIN = "openvino"
OTHER_NAMES = "other names"
"""The key in a value's metadata for the rest of its tensor names, one on each line."""

_Port = tuple[str | None, str | None]
"""A layer's id and a port's id."""


class Builder:
    def __init__(self, file_name: str, weights: Weights) -> None:
        self._file_name, self._weights = file_name, weights
        self._limits = Settings.from_environment()
        self._layer_count = 0
        self._attribute, self._type = cache(fields.attribute), cache(_tensor_type)
        self._pending: list[tuple[Graph, Element, Element, int]] = []
        self.model = Model(0, {}, [], [], [])
        self.owners: dict[Element, Node | Value | Graph] = {}
        """What each layer and each graph's element became."""
        self.links: dict[Graph, list[ports.Link]] = {}
        self.body_ports: dict[Graph, ports.BodyPorts] = {}

    def build(self, net: Element) -> Model:
        self._fill(self._graph(net.get("name", ""), None), net, 0)
        for body, element, layer, depth in self._pending:
            if depth > self._limits.nesting:
                raise self._beyond(f"nests graphs more than {self._limits.nesting} deep", "NESTING")
            body.metadata = fields.runtime_info(element)
            self._connect(body, layer, self._fill(body, element, depth))
        forget_false_scalars(self.model, self.links)
        return self.model

    def _beyond(self, what: str, setting: str) -> ViewerError:
        message = f"{self._file_name} {what}, which is the limit. Raise VIEWER_{setting} to open it."
        return ViewerError("unreadable", message)

    def _graph(self, name: str, parent: Node | None) -> Graph:
        kind = "subgraph" if parent else "main"
        graph = Graph(len(self.model.graphs), name, kind, {}, parent, name if parent else "")  # type: ignore[arg-type]
        self.model.graphs.append(graph)
        return graph

    def _fill(self, graph: Graph, element: Element, depth: int) -> dict[str | None, Value]:
        """Add a graph's layers, and return the value of each Parameter and Result by its layer's id."""
        if (listed := element.find("layers")) is None:
            raise DamagedError("a graph has no list of layers")
        layers = listed.findall("layer")
        self._layer_count += len(layers)
        if self._layer_count > self._limits.nodes:
            raise self._beyond(f"has more than {self._limits.nodes:,} layers", "NODES")
        if len({layer.get("id") for layer in layers}) < len(layers):
            raise DamagedError("two layers of a graph have the same id")
        self.owners[element] = graph
        produced: dict[_Port, Value] = {}
        names: dict[Value, list[str]] = {}
        outputs = [self._outputs(graph, layer, produced, names) for layer in layers]
        sources = _sources(element, produced)
        terminals: dict[str | None, Value] = {}
        for layer, values in zip(layers, outputs, strict=True):
            kind, name = layer.get("type", ""), layer.get("name", "")
            inputs = [sources.pop((layer.get("id"), port.get("id")), None) for port in _ports(layer, "input")]
            if not kind or None in inputs:
                raise DamagedError(
                    f"the layer {name} has {'an input without an edge' if kind else 'no type'}"
                )
            if kind not in ("Const", "Parameter", "Result"):
                self._node(graph, layer, inputs, values, depth)
                continue
            if len(ends := inputs if kind == "Result" else values) != 1 or (value := ends[0]) is None:
                raise DamagedError(f"the {kind} layer {name} does not have exactly one port")
            self._terminal(graph, layer, value, names[value])
            if kind != "Const":
                terminals[layer.get("id")] = value
        if sources:
            raise DamagedError(f"an edge ends at a port that layer {next(iter(sources))[0]} does not have")
        _name_values(names)
        graph.sorted_nodes = sort_nodes(graph)
        return terminals

    def _outputs(
        self, graph: Graph, layer: Element, produced: dict[_Port, Value], names: dict[Value, list[str]]
    ) -> list[Value | None]:
        values: list[Value | None] = []
        for port in _ports(layer, "output"):
            value = Value(len(self.model.values), layer.get("name", ""), graph)
            value.declared = self._type(port.get("precision"), *[dim.text for dim in port.findall("dim")])
            value.metadata = fields.runtime_info(port) or None
            names[value] = fields.tensor_names(port.get("names"))
            produced[layer.get("id"), port.get("id")] = value
            for held in (self.model.values, graph.values, values):
                held.append(value)
        return values

    def _terminal(self, graph: Graph, layer: Element, value: Value, names: list[str]) -> None:
        kind, data, declared = layer.get("type"), _data(layer), value.declared or ValueType("tensor")
        value.metadata = {**(value.metadata or {}), **fields.runtime_info(layer)} or None
        if kind == "Result":
            graph.outputs.append(value)
            names[:0] = fields.tensor_names(layer.get("output_names"))
        elif kind == "Const":
            value.initializer = tensor = self._weights.tensor(
                value.name, data, declared.shape, is_left_out=fields.LEFT_OUT_MARK in layer.attrib
            )
            value.declared = ValueType("tensor", tensor.dtype, tensor.shape)
            self.owners[layer] = value
        else:
            value.is_input = True
            graph.inputs.append(value)
            # Only the layer's data has the bounds of dims, and tells a scalar from an unknown rank.
            value.declared = replace(
                declared,
                dtype=fields.element_type(data.get("element_type")) or declared.dtype,
                shape=fields.shape(data["shape"]) if "shape" in data else declared.shape,
            )

    def _node(
        self,
        graph: Graph,
        layer: Element,
        inputs: list[Value | None],
        outputs: list[Value | None],
        depth: int,
    ) -> None:
        removed = layer.get(fields.LEFT_OUT_MARK, "").split()
        attributes = [
            Attribute(key, "string", "", doc=LEFT_OUT) if key in removed else self._attribute(key, text)
            for key, text in _data(layer).items()
        ]
        metadata = {"opset": version} if (version := layer.get("version")) else {}
        metadata |= fields.runtime_info(layer)
        name, kind = layer.get("name", ""), layer.get("type", "")
        node = Node(len(self.model.nodes), name, kind, DOMAIN, graph, inputs, outputs, attributes, metadata)
        self.model.nodes.append(node)
        graph.nodes.append(node)
        self.owners[layer] = node
        for slot, value in enumerate(inputs):
            if value:
                value.uses.append(Use(node, slot))
        for value in filter(None, outputs):
            value.producer = node
        for tag in ports.BODIES:
            if (element := layer.find(tag)) is not None:
                body = self._graph(tag, node)
                node.subgraphs = [*node.subgraphs, body]
                attributes.append(Attribute(tag, "graph", body))
                self._pending.append((body, element, layer, depth + 1))

    def _connect(self, body: Graph, layer: Element, terminals: dict[str | None, Value]) -> None:
        node = body.parent
        assert node is not None
        tag = ports.BODIES[body.name]
        links = self.links[body] = list(ports.links(node, layer, tag, terminals))
        edges = ports.back_edges(node, layer, terminals)
        self.body_ports[body] = ports.bind(body, links, edges)
        node.attributes = [
            *node.attributes,
            *ports.described(tag, [str(link) for link in links]),
            *ports.described("back_edges", [f"{start.name} → {end.name}" for start, end in edges]),
        ]


def _ports(layer: Element, side: str) -> list[Element]:
    return [] if (found := layer.find(side)) is None else found.findall("port")


def _data(layer: Element) -> dict[str, str]:
    return {} if (data := layer.find("data")) is None else data.attrib


def _tensor_type(precision: str | None, *dims: str | None) -> ValueType:
    return ValueType("tensor", fields.element_type(precision), tuple(map(fields.dim, dims)))


def _sources(element: Element, produced: dict[_Port, Value]) -> dict[_Port, Value]:
    """Map each input port to the value that its edge carries."""
    sources: dict[_Port, Value] = {}
    for edge in element.iterfind("edges/edge"):
        start, end = (
            (edge.get("from-layer"), edge.get("from-port")),
            (edge.get("to-layer"), edge.get("to-port")),
        )
        if start not in produced:
            raise DamagedError(f"an edge starts at a port that layer {start[0]} does not have")
        if sources.setdefault(end, produced[start]) is not produced[start]:
            raise DamagedError(f"two edges end at the same port of layer {end[0]}")
    return sources


def _name_values(names: dict[Value, list[str]]) -> None:
    """Give each value one of its tensor names. One without any keeps its layer's name, made unique."""
    taken: set[str] = set()
    for value, own in sorted(names.items(), key=lambda pair: not pair[1]):
        name = value.name if value.name in own or not own else own[0]
        node = value.producer
        if not own and (name in taken or not name or (node and len(node.outputs) > 1)):
            name += f":{value.index - node.outputs[0].index if node and node.outputs[0] else 0}"
        while name in taken:
            name += f"_{value.index}"
        taken.add(name)
        if others := [each for each in dict.fromkeys(own) if each != name]:
            value.metadata = {OTHER_NAMES: "\n".join(others), **(value.metadata or {})}
        value.name = name
        if value.initializer:
            value.initializer.name = name
