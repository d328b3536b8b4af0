"""`viewer.load`: converts the Model JSON into linked objects."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import Any

import msgspec

from viewer.api.given import Dims, Given, InputValues, Shapes, opened, plain_sizes
from viewer.api.objects import Attribute, Graph, Model, Node, Tensor, Type, Value
from viewer.ir import Dim, Element
from viewer.ir.collector import collector_paused
from viewer.queries import exports

Json = dict[str, Any]

_EXACT = 2**53


def load(
    model: Given,
    *,
    dims: Dims | None = None,
    shapes: Shapes | None = None,
    input_values: InputValues | None = None,
) -> Model:
    """Read a model's structure, with a type and shape for every value. Large weights are not read.

    `model` is a path, an address, a file's bytes, or an `onnx.ModelProto`, which is left as it is.
    `dims={"batch": 1}` gives symbols a size; `shapes={"image": (1, 3, 224, 224)}` replaces an
    input's dims; `input_values={"use_cache_branch": True}` fixes a small input.
    Raises ViewerError if the model cannot be read or a size cannot be used.
    """
    sizes = plain_sizes(dims, shapes, input_values)
    with opened(model) as (pool, target):
        return linked(pool.run(target, exports.model_json(variant=sizes)))


def json_schema() -> dict[str, Any]:
    """Return the JSON Schema (draft 2020-12) of `Model.to_json()` and `viewer export -o m.json`."""
    schema: dict[str, Any] = json.loads(files("viewer").joinpath("model.schema.json").read_bytes())
    return schema


def linked(model_json: bytes) -> Model:
    """Link the objects, and restore the numbers that JSON stores as strings."""
    with collector_paused():
        document = msgspec.json.decode(model_json)
        graphs = _Linker().link(document["graphs"])
    header = document["model"]
    return Model(
        int(header["ir_version"]),
        {domain: int(version) for domain, version in header["opsets"].items()},
        header["producer"],
        *_notes(header),
        tuple(header["missing_files"]),
        graphs,
        model_json,
    )


class _Linker:
    def __init__(self) -> None:
        self._graphs: dict[str, Graph] = {}
        self._values: dict[str, Value] = {}
        self._nodes: dict[str, Node] = {}

    def link(self, described: list[Json]) -> tuple[Graph, ...]:
        # A graph can refer to the values of any other graph, so create all graphs and values first.
        graphs = tuple(map(self._graph, described))
        for graph, each in zip(graphs, described, strict=True):
            graph.inputs = tuple(self._values[name] for name in each["inputs"])
            graph.outputs = tuple(self._values[name] for name in each["outputs"])
            graph.nodes = tuple(self._node(node, graph) for node in each["nodes"])
        readers: dict[Value, list[Node]] = {}
        for node in self._nodes.values():
            for value in dict.fromkeys(filter(None, node.inputs)):
                readers.setdefault(value, []).append(node)
        for value, nodes in readers.items():
            value.consumers = tuple(nodes)
        for graph, each in zip(graphs, described, strict=True):
            graph.parent = self._nodes[each["parent"]["node"]] if each["parent"] else None
        return graphs

    def _graph(self, each: Json) -> Graph:
        graph = self._graphs[each["id"]] = Graph(each["id"], each["name"], each["kind"], *_notes(each))
        graph.values = tuple(
            Value(value["id"], value["name"], graph, _type(value), value["source"], *_notes(value))
            for value in each["values"]
        )
        self._values.update((value.id, value) for value in graph.values)
        for initializer in each["initializers"]:
            self._values[initializer["value"]].initializer = _tensor(initializer)
        return graph

    def _node(self, each: Json, graph: Graph) -> Node:
        node = self._nodes[each["id"]] = Node(
            each["id"],
            each["name"],
            each["op_type"],
            each["domain"],
            graph,
            tuple(map(self._values.get, each["inputs"])),
            tuple(map(self._values.get, each["outputs"])),
            {attribute["name"]: self._attribute(attribute) for attribute in each["attributes"]},
            self._graphs.get(each.get("function", "")),
            *_notes(each),
        )
        for value in filter(None, node.outputs):
            value.producer = node
        return node

    def _attribute(self, each: Json) -> Attribute:
        kind, held = each["type"], each["value"]
        if isinstance(held, list):
            held = tuple(self._item(kind.removesuffix("s"), item) for item in held)
        elif held is not None:
            held = self._item(kind, held)
        return Attribute(kind, held, each.get("truncated", False), each.get("reference", ""))

    def _item(self, kind: str, item: Any) -> object:
        match kind:
            case "int":
                return int(item)
            case "float":
                return float(item)
            case "graph":
                return self._graphs[item]
            case "tensor" | "sparse_tensor":
                return _tensor(item)
            case "type_proto":
                return _type(item)
        return item


def _notes(each: Json) -> tuple[str, dict[str, str]]:
    return each.get("doc", ""), each.get("metadata", {})


def _type(each: Json | None) -> Type | None:
    if each is None or each["kind"] is None:
        return None
    shape = None if each["shape"] is None else tuple(map(_dim, each["shape"]))
    element = _type(each.get("element"))
    return Type(each["kind"], each["dtype"], shape, element, each.get("key"), each.get("opaque_name", ""))


def _dim(dim: Dim) -> Dim:
    is_large_number = isinstance(dim, str) and 15 < len(dim) < 20 and dim.isdecimal() and int(dim) > _EXACT
    return int(str(dim)) if is_large_number else dim


def _tensor(each: Json) -> Tensor:
    dtype, nbytes, elements = each["dtype"], each["bytes"], each.get("elements")
    return Tensor(
        dtype,
        tuple(map(int, each["shape"])),
        None if nbytes is None else int(nbytes),
        None if elements is None else tuple(_element(dtype, element) for element in elements),
    )


def _element(dtype: str, element: Element | list[float | str]) -> Element:
    if isinstance(element, list):
        return complex(*map(float, element))
    if isinstance(element, str) and dtype != "string":
        return int(element) if "int" in dtype else float(element)
    return element
