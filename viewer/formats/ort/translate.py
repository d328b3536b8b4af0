"""Translate the tables of an .ort file into the ONNX messages that they mirror.

As in the ONNX reader, a large tensor's data stays in the file, and the tensor is marked with its place.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, ValueInfoProto

from viewer.formats.flatbuffer import DamagedError, Guard
from viewer.formats.onnx import wire
from viewer.formats.onnx.graphs import too_many_nodes
from viewer.formats.ort.copies import Held
from viewer.settings import Settings

_DEEPEST_TYPE = 32


class Stored(NamedTuple):
    """A range of the file that holds the data of an initializer, or of a node's attribute."""

    offset: int
    length: int
    owner: Any
    """The message of the initializer or the node."""
    attribute: str


class Translator:
    def __init__(self, guard: Guard, bindings: Any, file_name: str) -> None:
        self._guard, self._text, self._items = guard, guard.text, guard.items
        self._bindings, self._file_name = bindings, file_name
        self._limits = Settings.from_environment()
        self._node_count = 0
        self.payloads: list[wire.Payload] = []
        self.stored: list[Stored] = []
        self.held: list[Held] = []

    def model(self, table: Any) -> ModelProto:
        text = self._text
        proto = ModelProto(
            ir_version=_required(table).IrVersion(),
            producer_name=text(table.ProducerName()),
            producer_version=text(table.ProducerVersion()),
            domain=text(table.Domain()),
            doc_string=text(table.DocString()),
        )
        # ONNX Runtime writes the largest int64 for a model that has no version.
        if (version := table.ModelVersion()) != (1 << 63) - 1:
            proto.model_version = version
        for opset in self._items(table, "OpsetImport"):
            proto.opset_import.add(domain=text(opset.Domain()), version=opset.Version())
        for entry in self._items(table, "MetadataProps"):
            proto.metadata_props.add(key=text(entry.Key()), value=text(entry.Value()))
        proto.graph.doc_string = text(table.GraphDocString())
        self._graph(table.Graph(), proto.graph, 0)
        return proto

    def _graph(self, table: Any, proto: GraphProto, depth: int) -> None:
        if depth > self._limits.nesting:
            raise wire.TooDeepError
        self._node_count += _required(table).NodesLength()
        nodes = self._items(table, "Nodes")
        if self._node_count > self._limits.nodes:
            raise too_many_nodes(self._file_name, self._limits.nodes)
        proto.SetInParent()
        for each in self._items(table, "Initializers"):
            dense = proto.initializer.add()
            self._tensor(each, dense, dense)
        for each in self._items(table, "SparseInitializers"):
            sparse = proto.sparse_initializer.add(dims=self._guard.numbers(each, "Dims"))
            self._tensor(each.Values(), sparse.values, sparse)
            self._tensor(each.Indices(), sparse.indices, sparse)
        for each in nodes:
            self._node(each, proto.node.add(), depth)
        # The file also describes weights, values of outer graphs, and values that optimisation removed.
        described = {self._text(each.Name()): each for each in self._items(table, "NodeArgs")}
        inputs, outputs = self._names(table, "Inputs"), self._names(table, "Outputs")
        not_inner = {"", *outputs}
        inner = [name for node in proto.node for name in node.output if name not in not_inner]
        for infos, names in ((proto.input, inputs), (proto.output, outputs), (proto.value_info, inner)):
            for name in names:
                self._describe(described.get(name), infos.add(name=name))

    def _names(self, table: Any, field: str) -> list[str]:
        return [self._text(name) for name in self._items(table, field)]

    def _node(self, table: Any, proto: NodeProto, depth: int) -> None:
        text = self._text
        proto.name, proto.op_type = text(table.Name()), text(table.OpType())
        proto.domain, proto.doc_string = text(table.Domain()), text(table.DocString())
        proto.input.extend(self._names(table, "Inputs"))
        proto.output.extend(self._names(table, "Outputs"))
        for each in self._items(table, "Attributes"):
            self._attribute(each, proto, depth)

    def _attribute(self, table: Any, node: NodeProto, depth: int) -> None:
        name, kind = self._text(table.Name()), table.Type()
        proto = node.attribute.add(name=name, doc_string=self._text(table.DocString()))
        match kind:
            case AttributeProto.FLOAT:
                proto.f = table.F()
            case AttributeProto.INT:
                proto.i = table.I()
            case AttributeProto.STRING:
                proto.s = self._bytes(table.S())
                self.held.append(Held(proto, [self._guard.string_span(table, "S")], node.domain))
            case AttributeProto.TENSOR:
                self._tensor(table.T(), proto.t, node, name)
            case AttributeProto.GRAPH:
                self._graph(table.G(), proto.g, depth + 1)
            case AttributeProto.FLOATS | AttributeProto.INTS:
                field = "Floats" if kind == AttributeProto.FLOATS else "Ints"
                getattr(proto, field.lower()).extend(self._guard.numbers(table, field))
                self.stored.append(Stored(*self._guard.span(table, field), node, name))
                self.held.append(Held(proto, [self._guard.span(table, field)], node.domain))
            case AttributeProto.STRINGS:
                proto.strings.extend(self._strings(table, "Strings", node, name))
                self.held.append(Held(proto, self._guard.string_spans(table, "Strings"), node.domain))
            case AttributeProto.TENSORS:
                for each in self._items(table, "Tensors"):
                    self._tensor(each, proto.tensors.add(), node, name)
            case _:  # ONNX Runtime neither writes nor reads another type.
                raise DamagedError
        proto.type = kind

    def _tensor(self, table: Any, proto: TensorProto, owner: Any, attribute: str = "") -> None:
        proto.name, proto.doc_string = self._text(_required(table).Name()), self._text(table.DocString())
        proto.data_type = table.DataType()
        proto.dims.extend(self._guard.numbers(table, "Dims"))
        if proto.data_type == TensorProto.STRING:
            proto.string_data.extend(self._strings(table, "StringData", owner, attribute))
            self.held.append(Held(proto, self._guard.string_spans(table, "StringData")))
            return
        offset, length = self._guard.span(table, "RawData")
        self.stored.append(Stored(offset, length, owner, attribute))
        self.held.append(Held(proto, [(offset, length)]))
        if length > wire.LARGE:
            proto.data_location = TensorProto.EXTERNAL
            proto.external_data.add(key="location", value=f"{wire.MARK}{len(self.payloads)}")
            self.payloads.append((wire.Span(wire.RAW_DATA, offset, length, True, length),))
        elif length:
            proto.raw_data = self._guard.read(offset, length)

    def _strings(self, table: Any, field: str, owner: Any, attribute: str) -> list[bytes]:
        strings = [self._bytes(each) for each in self._items(table, field)]
        self.stored += [Stored(*span, owner, attribute) for span in self._guard.string_spans(table, field)]
        return strings

    def _bytes(self, raw: bytes | None) -> bytes:
        self._guard.spend(len(raw or b""))
        return raw or b""

    def _describe(self, table: Any, proto: ValueInfoProto) -> None:
        if table is not None:
            proto.doc_string = self._text(table.DocString())
            self._type(table.Type(), proto.type, 0)

    def _type(self, table: Any, proto: TypeProto, depth: int) -> None:
        if table is None or (union := table.Value()) is None:
            return
        if depth > _DEEPEST_TYPE:
            raise DamagedError
        if denotation := self._text(table.Denotation()):
            proto.denotation = denotation
        kinds, kind = self._bindings.TypeInfoValue.TypeInfoValue, table.ValueType()
        if kind == kinds.tensor_type:
            self._tensor_type(self._cast(union, "TensorTypeAndShape"), proto.tensor_type)
        elif kind == kinds.sequence_type:
            proto.sequence_type.SetInParent()
            self._type(self._cast(union, "SequenceType").ElemType(), proto.sequence_type.elem_type, depth + 1)
        elif kind == kinds.map_type:
            held = self._cast(union, "MapType")
            proto.map_type.key_type = held.KeyType()
            self._type(held.ValueType(), proto.map_type.value_type, depth + 1)

    def _cast(self, union: Any, name: str) -> Any:
        table = getattr(getattr(self._bindings, name), name)()
        table.Init(union.Bytes, union.Pos)
        return table

    def _tensor_type(self, table: Any, proto: TypeProto.Tensor) -> None:
        proto.elem_type = table.ElemType()
        if (shape := table.Shape()) is None:
            return
        proto.shape.SetInParent()
        kinds = self._bindings.DimensionValueType.DimensionValueType
        for each in self._items(shape, "Dim"):
            dim, size = proto.shape.dim.add(), each.Value()
            kind = size and size.DimType()
            if kind == kinds.VALUE:
                dim.dim_value = size.DimValue()
            elif kind == kinds.PARAM:
                dim.dim_param = self._text(size.DimParam())
            if denotation := self._text(each.Denotation()):
                dim.denotation = denotation


def _required(table: Any) -> Any:
    if table is None:
        raise DamagedError
    return table
