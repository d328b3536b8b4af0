"""Build the Model from a ModelProto, resolving every name to one value.

A name refers to its latest earlier definition, in this graph or else in an enclosing one. If there is none,
it refers to a later definition, in the nearest graph that has one. If there is still none, it refers to a
value with no producer. Constants that share a name are the exception: see `redefined`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from sys import intern
from types import MappingProxyType
from typing import Any, NamedTuple

from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TrainingInfoProto,
    ValueInfoProto,
)

from viewer.errors import ViewerError
from viewer.formats.onnx.attributes import LazyAttributes, graph_protos, read_attribute
from viewer.formats.onnx.columns import ENCODED_END, END, Columns
from viewer.formats.onnx.fields import Metadata, domain_name, opset_versions, pairs, text
from viewer.formats.onnx.order import sort_nodes
from viewer.formats.onnx.redefined import read_last_constants
from viewer.formats.onnx.tensors import Tensors
from viewer.formats.onnx.types import TypeReader
from viewer.formats.onnx.wire import TooDeepError
from viewer.ir import Binding, Graph, Model, Node, Use, Value
from viewer.ir.expansion import room_for_calls
from viewer.settings import Settings

_NO_METADATA: Mapping[str, str] = MappingProxyType({})
_NODES_AT_ONCE = 2048
_LONGEST_REMEMBERED = 256
_TENSOR = AttributeProto.TENSOR
# float, int, string and lists of them
_PLAIN_TYPES = frozenset({1, 2, 3, 6, 7, 8})


@dataclass(eq=False, repr=False)
class Protos:
    """The protobuf message of each node and graph of the Model."""

    nodes: list[NodeProto] = field(default_factory=list)
    """Indexed by `Node.index`."""
    graphs: list[GraphProto | FunctionProto] = field(default_factory=list)
    """Indexed by `Graph.index`."""
    irregular: set[Node] = field(default_factory=set)
    """Nodes that cannot be passed to onnx unchanged, or that hold more than plain attributes.

    They have subgraphs, tensors stored elsewhere, attributes without a type, or the domain "ai.onnx".
    """
    redefining: list[Graph] = field(default_factory=list)
    """The graphs in which two values may have the same name."""


class _Reference(NamedTuple):
    """A use of a name that is not resolved yet. If `node` is None, the use is an output of the graph."""

    name: str
    graph: Graph
    node: Node | None
    slot: int


@dataclass(eq=False, slots=True)
class _Scope:
    graph: Graph
    outer: _Scope | None = None
    depth: int = 0
    names: dict[str, Value] = field(default_factory=dict)
    unresolved: list[_Reference] = field(default_factory=list)
    outputs: dict[int, Value] = field(default_factory=dict)
    output_infos: list[ValueInfoProto] = field(default_factory=list)

    def meaning(self, name: str) -> Value | str:
        """Return the value that a name in an annotation refers to, or the name itself if it is undefined."""
        scope: _Scope | None = self
        while scope is not None and name not in scope.names:
            scope = scope.outer
        return scope.names[name] if scope else text(name)


def build_model(proto: ModelProto, tensors: Tensors) -> tuple[Model, Protos]:
    builder = _Builder(proto, tensors)
    return builder.build(), builder.protos


def too_many_nodes(name: str, limit: int) -> ViewerError:
    message = f"{name} has more than {limit:,} nodes, which is the limit. Raise VIEWER_NODES to open it."
    return ViewerError("unreadable", message)


class _Builder:
    def __init__(self, proto: ModelProto, tensors: Tensors) -> None:
        self._proto = proto
        self._tensors = tensors
        self._limits = Settings.from_environment()
        self._node_count = 0
        self._types = TypeReader()
        self._scopes: list[_Scope] = []
        self._captures: dict[Graph, dict[Value, None]] = {}
        self._unsorted: set[Graph] = set()
        self._plain: set[bytes] = set()
        """Encoded attributes that are known to need no reading yet."""
        self.protos = Protos()
        self._model = Model(
            proto.ir_version,
            opset_versions(proto.opset_import),
            [],
            [],
            [],
            text(proto.producer_name),
            text(proto.producer_version),
            text(proto.domain),
            proto.model_version,
            text(proto.doc_string),
            pairs(proto.metadata_props),
        )

    def build(self) -> Model:
        model = self._model
        self._count_nodes(sum(len(each.node) for each in (self._proto.graph, *self._proto.functions)))
        main = self._open(self._proto.graph, "main", model.opsets)
        self._fill_graph(main, self._proto.graph)
        self._add_functions()
        for training in self._proto.training_info:
            self._add_training(training, main)
        self._link_calls()
        for scope in self._scopes:
            self._finish(scope)
        for scope in self._scopes:
            if len(scope.names) < len(scope.graph.values):
                self.protos.redefining.append(scope.graph)
        self._unsorted.update(filter(read_last_constants, self.protos.redefining))
        for graph in model.graphs:
            graph.sorted_nodes = sort_nodes(graph) if graph in self._unsorted else graph.nodes[:]
        model.room_for_calls = room_for_calls(model)
        return model

    def _count_nodes(self, more: int) -> None:
        """Enforce the node limit before building more nodes.

        A subgraph's nodes are counted only when it is reached, because looking ahead is slow.
        """
        self._node_count += more
        if self._node_count > self._limits.nodes:
            raise too_many_nodes(self._tensors.own.path.name, self._limits.nodes)

    def _open(self, proto: Any, kind: Any, opsets: Mapping[str, int], outer: _Scope | None = None) -> _Scope:
        graph = Graph(len(self._model.graphs), text(proto.name), kind, opsets)
        graph.doc, graph.metadata = text(proto.doc_string), pairs(proto.metadata_props)
        self._model.graphs.append(graph)
        self.protos.graphs.append(proto)
        scope = _Scope(graph, outer, outer.depth + 1 if outer else 0)
        if scope.depth > self._limits.nesting:
            raise TooDeepError
        if kind not in ("main", "function"):
            self._count_nodes(len(proto.node))
        self._scopes.append(scope)
        return scope

    def _fill_graph(self, scope: _Scope, proto: GraphProto) -> None:
        graph = scope.graph
        for info in proto.input:
            self._describe(self._add_input(scope, info.name), info)
        stored = chain(
            ((dense.name, self._tensors.dense(dense)) for dense in proto.initializer[:]),
            ((each.values.name, self._tensors.sparse(each)) for each in proto.sparse_initializer),
        )
        for name, tensor in stored:
            value = scope.names.get(name)
            if value is None or value.initializer is not None:
                value = self._define(scope, name)
            elif self._model.ir_version < 4:
                value.is_input = False
            value.initializer = tensor
        graph.inputs = [value for value in graph.inputs if value.is_input]
        scope.output_infos = list(proto.output)
        self._fill_body(scope, proto, [info.name for info in scope.output_infos])

    def _add_training(self, training: TrainingInfoProto, main: _Scope) -> None:
        scopes = {}
        for role, outer in (("initialization", None), ("algorithm", main)):
            if training.HasField(role):
                scope = scopes[role] = self._open(
                    getattr(training, role), "training", main.graph.opsets, outer
                )
                scope.graph.name = scope.graph.name or role
                self._fill_graph(scope, getattr(training, role))
        step = scopes.get("algorithm", main)
        for role, entries, producer in (
            ("starts as", training.initialization_binding, scopes.get("initialization")),
            ("updated to", training.update_binding, step),
        ):
            for entry in entries:
                partner = producer.meaning(entry.value) if producer else text(entry.value)
                self._model.bindings.append(Binding("training", step.meaning(entry.key), role, partner))

    def _add_functions(self) -> None:
        for proto in self._proto.functions:
            opsets = {**self._model.opsets, **opset_versions(proto.opset_import)}
            scope = self._open(proto, "function", opsets)
            graph = scope.graph
            graph.domain, graph.overload = domain_name(proto.domain), text(proto.overload)
            for name in proto.input:
                self._add_input(scope, name)
            self._fill_body(scope, proto, proto.output)
            bodies = iter(self._subgraphs(scope, None, proto.attribute_proto))
            defaults = [read_attribute(one, self._tensors, bodies) for one in proto.attribute_proto]
            graph.parameters = {
                **dict.fromkeys(map(text, proto.attribute)),
                **{default.name: default for default in defaults},
            }

    def _fill_body(self, scope: _Scope, proto: GraphProto | FunctionProto, outputs: Iterable[str]) -> None:
        for start in range(0, len(proto.node), _NODES_AT_ONCE):
            self._add_nodes(scope, proto.node[start : start + _NODES_AT_ONCE])
        for slot, name in enumerate(outputs):
            self._resolve(scope, _Reference(name, scope.graph, None, slot))
        for info in proto.value_info:
            if (value := scope.names.get(info.name)) is not None:
                self._describe(value, info)
        self._resolve_late(scope)

    def _add_nodes(self, scope: _Scope, protos: list[NodeProto]) -> None:
        # This loop is most of the time it takes to read a large model, so its usual path is inline.
        graph, names, tensors, plain = scope.graph, scope.names, self._tensors, self._plain
        nodes, values = self._model.nodes, self._model.values
        columns, new_tuple = Columns(protos), tuple.__new__
        reads, writes, attributes = map(columns.joined, ("input", "output", "attribute"))
        has_more = any(map(columns.has, ("domain", "doc_string", "overload", "metadata_props")))
        op_types = map(intern, columns.texts("op_type"))
        for proto, title, op_type in zip(protos, columns.texts("name"), op_types, strict=True):
            inputs: list[Value | None] = []
            outputs: list[Value | None] = []
            node = Node(len(nodes), title, op_type, "", graph, inputs, outputs, (), _NO_METADATA)
            nodes.append(node)
            graph.nodes.append(node)
            self.protos.nodes.append(proto)
            if has_more:
                self._read_rare_fields(node, proto)
            for name in reads:
                if (value := names.get(name)) is not None:
                    value.uses.append(new_tuple(Use, (node, len(inputs))))
                    inputs.append(value)
                elif name == END:
                    break
                else:
                    inputs.append(None)
                    if name:
                        self._resolve(scope, _Reference(name, graph, node, len(inputs) - 1))
            if (first := next(attributes)) != ENCODED_END:
                encoded = [first, *iter(attributes.__next__, ENCODED_END)]
                if plain.issuperset(encoded) or self._are_plain(proto, encoded):
                    node.attributes = LazyAttributes(proto, tensors)
                else:
                    self._read_attributes_now(scope, node, proto)
            for name in writes:
                if name == END:
                    break
                if name:
                    names[name] = value = Value(len(values), text(name), graph, node, [])
                    values.append(value)
                    graph.values.append(value)
                    outputs.append(value)
                else:
                    outputs.append(None)

    def _read_rare_fields(self, node: Node, proto: NodeProto) -> None:
        if proto.metadata_props:
            node.metadata = Metadata(proto)
        if domain := proto.domain:
            node.domain = domain_name(domain)
            if domain != node.domain:
                self.protos.irregular.add(node)
        if doc := proto.doc_string:
            node.doc = text(doc)
        if overload := proto.overload:
            node.overload = text(overload)

    def _are_plain(self, proto: NodeProto, encoded: list[bytes]) -> bool:
        for attribute in proto.attribute[:]:
            kind = attribute.type
            if kind not in _PLAIN_TYPES and (kind != _TENSOR or attribute.t.data_location):
                return False
        self._plain.update(each for each in encoded if len(each) <= _LONGEST_REMEMBERED)
        return True

    def _read_attributes_now(self, scope: _Scope, node: Node, proto: NodeProto) -> None:
        self.protos.irregular.add(node)
        node.subgraphs = self._subgraphs(scope, node, proto.attribute)
        bodies = iter(node.subgraphs)
        node.attributes = [read_attribute(one, self._tensors, bodies) for one in proto.attribute]

    def _subgraphs(
        self, scope: _Scope, node: Node | None, attributes: Iterable[AttributeProto]
    ) -> tuple[Graph, ...]:
        graphs = []
        for attribute in attributes:
            for proto in graph_protos(attribute):
                inner = self._open(proto, "subgraph", scope.graph.opsets, scope)
                inner.graph.parent, inner.graph.parent_attribute = node, text(attribute.name)
                self._fill_graph(inner, proto)
                graphs.append(inner.graph)
        return tuple(graphs)

    def _new_value(self, graph: Graph, name: str) -> Value:
        value = Value(len(self._model.values), text(name), graph, None, [])
        self._model.values.append(value)
        graph.values.append(value)
        return value

    def _define(self, scope: _Scope, name: str) -> Value:
        value = self._new_value(scope.graph, name)
        if name:
            scope.names[name] = value
        return value

    def _add_input(self, scope: _Scope, name: str) -> Value:
        value = self._define(scope, name)
        value.is_input = True
        scope.graph.inputs.append(value)
        return value

    def _describe(self, value: Value, info: ValueInfoProto, *, overrule: bool = False) -> None:
        declared, known = self._types.read(info.type), value.declared
        says_more = declared and declared.shape is not None and known and known.shape is None
        if known is None or says_more or (overrule and declared and declared.shape is not None):
            value.declared = declared
        if info.doc_string:
            value.doc = text(info.doc_string)
        if info.metadata_props:
            value.metadata = Metadata(info)

    def _resolve(self, scope: _Scope, reference: _Reference) -> None:
        visible: _Scope | None = scope
        while visible is not None:
            if (value := visible.names.get(reference.name)) is not None:
                self._connect(reference, value)
                return
            visible = visible.outer
        scope.unresolved.append(reference)

    def _resolve_late(self, scope: _Scope) -> None:
        undefined: dict[tuple[Graph, str], Value] = {}
        for reference in scope.unresolved:
            if (value := scope.names.get(reference.name)) is not None:
                self._unsorted.add(scope.graph)
            elif scope.outer is not None and scope.graph.parent is not None:
                scope.outer.unresolved.append(reference)
                continue
            elif (value := undefined.get(key := (reference.graph, reference.name))) is None:
                value = undefined[key] = self._new_value(*key)
            self._connect(reference, value)

    def _connect(self, reference: _Reference, value: Value) -> None:
        _, graph, node, slot = reference
        if node is None:
            self._scopes[graph.index].outputs[slot] = value
        else:
            node.inputs[slot] = value
            value.uses.append(Use(node, slot))
        while graph is not value.graph:
            self._captures.setdefault(graph, {})[value] = None
            if graph.parent is None:
                break
            graph = graph.parent.graph

    def _finish(self, scope: _Scope) -> None:
        graph = scope.graph
        graph.outputs = [scope.outputs[slot] for slot in range(len(scope.outputs))]
        for value, info in zip(graph.outputs, scope.output_infos, strict=False):
            if value.graph is graph:
                self._describe(value, info, overrule=not value.is_input)
        self._model.bindings += [
            Binding(
                "quantization", scope.meaning(note.tensor_name), text(each.key), scope.meaning(each.value)
            )
            for note in getattr(self.protos.graphs[graph.index], "quantization_annotation", ())
            for each in note.quant_parameter_tensor_names
        ]
        graph.captures = tuple(self._captures.get(graph, ()))
        if graph.parent is not None and graph.captures:
            graph.parent.captures = tuple(dict.fromkeys((*graph.parent.captures, *graph.captures)))

    def _link_calls(self) -> None:
        functions = {
            (graph.domain, graph.name, graph.overload): graph
            for graph in self._model.graphs
            if graph.kind == "function"
        }
        if functions:
            for node in self._model.nodes:
                node.function = functions.get((node.domain, node.op_type, node.overload))
