"""Build the Model from the file's subgraphs.

A subgraph is nested in each node that runs it, so one that several nodes run is copied. One that no node
runs, such as a second signature, is listed as a function.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import tflite
from flatbuffers.number_types import Int32Flags

from viewer.errors import ViewerError
from viewer.formats.document import ByteItem
from viewer.formats.flatbuffer import DamagedError, Guard
from viewer.formats.onnx.order import sort_nodes
from viewer.formats.tflite.dialect import TFLiteDialect
from viewer.formats.tflite.names import node_name
from viewer.formats.tflite.operators import CUSTOM_DOMAIN, DOMAIN
from viewer.formats.tflite.options import builtin_options, custom_options
from viewer.formats.tflite.tables import Span, Table, enum_names, inside, pick, span_of
from viewer.formats.tflite.tensors import Tensors
from viewer.ir import Attribute, Graph, Model, Node, Tensor, Use, Value, ValueType
from viewer.ir.expansion import room_for_calls
from viewer.settings import Settings
from viewer.sources.files import DataFile

_MOST_COPIED = 100_000
"""After copying this many nodes, values and operands, subgraphs are named by number, as in a recursion."""
_LONGEST_TEXT = 4096
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0e-\x1f]")


class Builder:
    def __init__(self, file: DataFile, guard: Guard, root: Table) -> None:
        self._file, self._root = file, root
        self._guard = guard
        self._limits = Settings.from_environment()
        self._dialect = TFLiteDialect()
        self._model = Model(0, {}, [], [], [], dialect=self._dialect)
        self.tensors = Tensors(file, self._guard, root)
        self.spans: list[tuple[Span, ByteItem]] = []
        """The byte ranges whose owner is known. Ranges may overlap."""
        self._codes = [self._operator_code(each) for each in self._guard.items(root, "OperatorCodes")]
        self._subgraphs = list(self._guard.items(root, "Subgraphs"))
        self._values: dict[int, list[Value]] = {}
        """The values of the first copy of each subgraph, by the numbers of its tensors."""
        self._graphs: dict[int, Graph] = {}
        self._options: dict[Node, Sequence[Attribute]] = {}
        """The attributes that each node with subgraphs had, while they named them by number."""
        self._constants: dict[tuple[object, ...], Tensor] = {}
        self._copied = 0

    def build(self) -> Model:
        model = self._model
        if not self._subgraphs:
            raise DamagedError("it has no subgraph")
        self._graph(0, None, ())
        signatures = list(self._guard.items(self._root, "SignatureDefs"))
        # Entry points come first, so that the subgraphs which they run are nested in them.
        for number in (*(each.SubgraphIndex() for each in signatures), *range(len(self._subgraphs))):
            if number not in self._values:
                self._graph(number, None, ())
        model.doc = self._guard.text(self._root.Description())
        model.metadata = dict(map(self._signature, signatures)) | dict(
            map(self._metadata, self._guard.items(self._root, "Metadata"))
        )
        model.room_for_calls = room_for_calls(model)
        return model

    def _operator_code(self, code: Table) -> tuple[str, str, int]:
        # The runtime takes the larger of two fields, whereas the bindings prefer the old one.
        number = max(code.DeprecatedBuiltinCode(), code._tab.GetSlot(10, 0, Int32Flags))
        if number == tflite.BuiltinOperator.CUSTOM:
            return self._guard.text(code.CustomCode()) or "CUSTOM", CUSTOM_DOMAIN, code.Version()
        return enum_names(tflite.BuiltinOperator).get(number, f"BUILTIN_{number}"), DOMAIN, code.Version()

    def _graph(self, number: int, parent: Node | None, outer: tuple[int, ...]) -> Graph:
        stored = pick(self._subgraphs, number, "subgraph")
        self._check_limits(stored.OperatorsLength(), len(outer))
        if number in self._graphs:
            graph = self._copy(self._graphs[number], parent)
        else:
            graph = self._graphs[number] = self._read(stored, number, parent)
        graph.sorted_nodes = sort_nodes(graph)
        for node in graph.nodes:
            self._nest(node, (*outer, number))
        return graph

    def _copy(self, first: Graph, parent: Node | None) -> Graph:
        model, scales = self._model, self._dialect.scales
        graph = Graph(len(model.graphs), first.name, "subgraph", {}, parent)
        model.graphs.append(graph)
        copies = {}
        for value in first.values:
            copies[value] = copy = replace(
                value, index=len(model.values), graph=graph, producer=None, uses=[]
            )
            model.values.append(copy)
            if value in scales:
                scales[copy] = scales[value]
        graph.values = list(copies.values())
        graph.inputs, graph.outputs = (
            [copies[each] for each in side] for side in (first.inputs, first.outputs)
        )
        for node in first.nodes:
            inputs, outputs = (
                [each and copies[each] for each in side] for side in (node.inputs, node.outputs)
            )
            made = replace(
                node, index=len(model.nodes), graph=graph, inputs=inputs, outputs=outputs, subgraphs=()
            )
            made.attributes = self._options.get(node, node.attributes)
            self._add(made)
            self._copied += 1 + len(inputs) + len(outputs)
        self._copied += 1 + len(copies) + len(graph.inputs) + len(graph.outputs)
        return graph

    def _read(self, stored: Table, number: int, parent: Node | None) -> Graph:
        guard, model = self._guard, self._model
        graph = Graph(len(model.graphs), guard.text(stored.Name()), "subgraph", {}, parent)
        if parent is None:
            graph.kind = "function" if number else "main"
        if number and not graph.name:
            graph.name = f"subgraph {number}"
        model.graphs.append(graph)
        tensors = list(guard.items(stored, "Tensors"))
        marks_rank = any(each.HasRank() for each in tensors)
        values = [self._value(graph, each, at, marks_rank) for at, each in enumerate(tensors)]
        self._values[number] = values
        graph.inputs = [pick(values, at, "tensor") for at in guard.numbers(stored, "Inputs")]
        graph.outputs = [pick(values, at, "tensor") for at in guard.numbers(stored, "Outputs")]
        for value in graph.inputs:
            value.is_input = True
        for operator in guard.items(stored, "Operators"):
            self._node(graph, operator, values)
        outputs = set(graph.outputs)
        for value, tensor in zip(values, tensors, strict=True):
            is_needed = bool(value.uses) or value in outputs
            if value.is_undefined and (is_needed or self.tensors.data_of(tensor).length):
                self._make_constant(value, tensor)
            if not value.is_undefined:
                value.index = len(model.values)
                model.values.append(value)
                graph.values.append(value)
        return graph

    def _check_limits(self, more: int, depth: int) -> None:
        name, limits = self._file.path.name, self._limits
        self._guard.spend(4 * more)  # A count that the file cannot hold is damage, and not a large model.
        if len(self._model.nodes) + more > limits.nodes:
            message = f"{name} has more than {limits.nodes:,} nodes, which is the limit."
            raise ViewerError("unreadable", f"{message} Raise VIEWER_NODES to open it.")
        if depth > limits.nesting:
            message = f"{name} nests graphs more than {limits.nesting} deep, which is the limit."
            raise ViewerError("unreadable", f"{message} Raise VIEWER_NESTING to open it.")

    def _value(self, graph: Graph, stored: Table, at: int, marks_rank: bool) -> Value:
        value = Value(-1, self._guard.text(stored.Name()) or f"tensor {at}", graph)
        value.declared = self.tensors.value_type(stored, marks_rank=marks_rank)
        notes = {"variable": "yes"} if stored.IsVariable() else {}
        if scales := self.tensors.scales(stored, notes):
            self._dialect.scales[value] = scales
            item = ByteItem(graph, "other", "scales and zero points")
            table = stored.Quantization()
            self.spans += [(span_of(self._guard, table, field), item) for field in ("Scale", "ZeroPoint")]
        value.metadata = notes or None
        return value

    def _make_constant(self, value: Value, stored: Table) -> None:
        tensor, span = self.tensors.constant(stored, value.name), self.tensors.data_of(stored)
        if span.length and tensor.stored_count is None:
            # The signatures of a model share its weights. Values with one Tensor are counted once.
            tensor = self._constants.setdefault((span, tensor.dtype, tensor.shape), tensor)
        self.spans.append((span, ByteItem(value, "weight")))
        value.initializer = tensor
        if value.declared and value.declared.kind == "tensor":
            value.declared = ValueType("tensor", tensor.dtype, tensor.shape)

    def _node(self, graph: Graph, operator: Table, values: list[Value]) -> None:
        op_type, domain, version = pick(self._codes, operator.OpcodeIndex(), "operator code")
        inputs, outputs = (
            [None if at == -1 else pick(values, at, "tensor") for at in self._guard.numbers(operator, field)]
            for field in ("Inputs", "Outputs")
        )
        name = node_name(op_type, outputs[0].name) if outputs and outputs[0] else ""
        metadata = {"operator version": str(version)} if version > 1 else {}
        node = Node(len(self._model.nodes), name, op_type, domain, graph, inputs, outputs, (), metadata)
        node.attributes = [*builtin_options(self._guard, operator), *self._custom_options(node, operator)]
        self._add(node)

    def _add(self, node: Node) -> None:
        self._model.nodes.append(node)
        node.graph.nodes.append(node)
        for slot, value in enumerate(node.inputs):
            if value:
                value.uses.append(Use(node, slot))
        for value in filter(None, node.outputs):
            if value.producer is None and not value.is_input:
                value.producer = node
                if node.domain == CUSTOM_DOMAIN and value.declared and value.declared.shape == ():
                    # Converters leave out the shapes that only the custom kernel knows.
                    value.declared = ValueType("tensor", value.declared.dtype)
            else:
                raise DamagedError(f"the tensor {value.name[:80]} is written twice")

    def _custom_options(self, node: Node, operator: Table) -> list[Attribute]:
        span = span_of(self._guard, operator, "CustomOptions")
        if operator.LargeCustomOptionsOffset() > 1:
            span = inside(self._guard, operator.LargeCustomOptionsOffset(), operator.LargeCustomOptionsSize())
        if not span.length:
            return []
        self.spans.append((span, ByteItem(node, "attribute", "custom options")))
        return custom_options(self._guard, span, "custom_options")

    def _nest(self, node: Node, outer: tuple[int, ...]) -> None:
        if node.domain != DOMAIN:
            return
        called = [
            each
            for each in node.attributes
            if each.type == "int" and (each.name.endswith("_subgraph_index") or each.name == "subgraph")
        ]
        is_copy = any(each.value in self._values for each in called)
        # A node has all its subgraphs or none, because the cost of some would pass for that of all.
        if any(each.value in outer for each in called) or (is_copy and self._copied > _MOST_COPIED):
            return
        nested = {}
        for attribute in called:
            graph = self._graph(attribute.value, node, outer)
            graph.parent_attribute = attribute.name.removesuffix("_index")
            nested[attribute] = Attribute(graph.parent_attribute, "graph", graph)
        if nested:
            self._options[node] = node.attributes
            node.attributes = [nested.get(each, each) for each in node.attributes]
            node.subgraphs = tuple(each.value for each in nested.values())

    def _signature(self, stored: Table) -> tuple[str, str]:
        """Note on each tensor what the signature calls it, and return an entry for the model's metadata."""
        key, sides = self._guard.text(stored.SignatureKey()), []
        for field in ("Inputs", "Outputs"):
            names = []
            for entry in self._guard.items(stored, field):
                value = pick(self._values[stored.SubgraphIndex()], entry.TensorIndex(), "tensor")
                names.append(self._guard.text(entry.Name()))
                value.metadata = {**(value.metadata or {}), f"name in {key}": names[-1]}
                self._dialect.signature_names[value] = names[-1]
            sides.append(", ".join(names))
        return f"signature {key}", f"({sides[0]}) -> ({sides[1]})"

    def _metadata(self, stored: Table) -> tuple[str, str]:
        name, span = self._guard.text(stored.Name()), pick(self.tensors.buffers, stored.Buffer(), "buffer")
        self.spans.append((span, ByteItem(self._model.main, "metadata", f"metadata: {name}")))
        if span.length <= _LONGEST_TEXT and not _CONTROL.search(
            data := self._guard.read(*span).rstrip(b"\0")
        ):
            return name, self._guard.text(data)
        return name, f"{span.length:,} bytes"
