"""An editable copy of a model. Large weights stay in their files until the copy is saved."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
    helper,
    numpy_helper,
)

from viewer.edit.protos import copied
from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.graphs import build_model
from viewer.ir import Graph, Node, Tensor, Value
from viewer.ir.collector import collector_paused
from viewer.ir.constants import constant_data
from viewer.ir.sizes import Sizes

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from viewer.shapes import Shapes

_LITERAL_TYPES = {
    "value_float": TensorProto.FLOAT,
    "value_int": TensorProto.INT64,
    "value_string": TensorProto.STRING,
}


class Joined(NamedTuple):
    """A second model that was joined to a draft."""

    source: Source
    links: dict[str, str]
    """An output of the first model, by the input of the second that it feeds."""
    first_names: dict[str, str]
    """The names in the joined model, by those in the first. `second_names` has those of the second."""
    second_names: dict[str, str]


class Draft:
    """A model that is being edited. Change `proto` in place, then call `refresh`.

    A tensor can be renamed, moved or copied like any other message, and it keeps its weights.
    """

    def __init__(self, source: Source, proto: ModelProto | None = None) -> None:
        """Start from a copy of the source's protobuf, or use `proto` without copying it."""
        self.original = source
        self.proto = copied(source.proto) if proto is None else proto
        self.as_one_file = False
        """Whether to save all weights inside the model file, if they fit."""
        self.joined: list[Joined] = []
        self.refresh()

    def refresh(self) -> Source:
        """Rebuild the IR from `proto`. Earlier nodes, values and graphs become invalid."""
        tensors = self.original.tensors.for_copy()
        with collector_paused():
            model, protos = build_model(self.proto, tensors)
        self.source = replace(self.original, proto=self.proto, model=model, tensors=tensors, protos=protos)
        """The draft at the last refresh. Its protobuf messages belong to `proto`."""
        self._shapes: Shapes | None = None
        return self.source

    def shapes(self, sizes: Sizes | None = None) -> Shapes:
        """Infer the shapes of `source`, as they may be stored: a dim with a generated symbol is unknown."""
        return self.shapes_with_symbols(sizes).without_symbols()

    def shapes_with_symbols(self, sizes: Sizes | None = None) -> Shapes:
        """Infer the shapes of `source`. Call this before changing `proto`, or after a refresh."""
        from viewer.shapes import refine_shapes

        if sizes is not None:
            return refine_shapes(self.source, sizes)
        if self._shapes is None:
            self._shapes = refine_shapes(self.source, Sizes())
        return self._shapes

    def node_proto(self, node: Node) -> NodeProto:
        """Return a node's protobuf. Until the first refresh, the node may belong to the original."""
        return self.source.node_proto(node)

    def graph_proto(self, graph: Graph) -> GraphProto | FunctionProto:
        return self.source.graph_proto(graph)

    def body_proto(self, graph: Graph) -> GraphProto:
        """Return the protobuf of a graph that is known not to be a function."""
        proto = self.graph_proto(graph)
        assert isinstance(proto, GraphProto)
        return proto

    def initializer_proto(self, value: Value) -> TensorProto | SparseTensorProto | None:
        tensor = self.source.model.values[value.index].initializer
        return None if tensor is None else self.source.tensor_proto(tensor)

    def constant_proto(self, value: Value) -> TensorProto | None:
        """Return the tensor of a dense constant, or None. Use `whole` to load its data."""
        if constant_data(value, defaults="never") is None:
            return None
        if value.producer:
            return attribute_tensor(self.node_proto(value.producer).attribute[0])
        proto = self.initializer_proto(value)
        return proto if isinstance(proto, TensorProto) else None

    def whole(self, tensor: TensorProto) -> TensorProto:
        """Return a tensor with the same type and shape, and with its data loaded into memory."""
        if (whole := self.source.tensors.whole(tensor)) is None:
            self.source.tensors.own.read(0, 0)
            problem = self.source.tensors.storage(tensor).problem or "Its file has changed. Reload the model."
            raise ViewerError(
                "no_data", f"The values of {text(tensor.name) or 'a tensor'} are needed. {problem}"
            )
        return whole

    def array(self, tensor: Tensor | TensorProto) -> NDArray[Any]:
        """Read a dense tensor's values. The tensor may belong to the draft or to the original."""
        proto = tensor
        if isinstance(tensor, Tensor):
            proto = self.source.tensors.protos.get(tensor) or self.original.tensor_proto(tensor)
        try:
            if isinstance(proto, TensorProto):
                return numpy_helper.to_array(self.whole(proto))
        except (ValueError, TypeError, KeyError):
            pass
        message = f"{text(tensor.name) or 'A tensor'} is sparse, or its data does not fit its shape."
        raise ViewerError("no_data", f"{message} See `viewer check`.")

    def add_tensor(self, graph: Graph, name: str, array: NDArray[Any]) -> None:
        """Add an initializer, or a Constant node where ONNX allows no initializer that is not an input."""
        proto, tensor = self.graph_proto(graph), numpy_helper.from_array(array, name)
        if isinstance(proto, FunctionProto) or (self.proto.ir_version < 4 and graph.kind != "main"):
            proto.node.insert(0, helper.make_node("Constant", [], [name], value=tensor))
            return
        proto.initializer.append(tensor)
        if self.proto.ir_version < 4:
            proto.input.append(helper.make_tensor_value_info(name, tensor.data_type, array.shape))


def attribute_tensor(attribute: AttributeProto) -> TensorProto | None:
    """Convert a Constant's attribute to a tensor. Return None if it is sparse or an attribute reference."""
    if attribute.ref_attr_name:
        return None
    if attribute.name == "value":
        return attribute.t
    if (data_type := _LITERAL_TYPES.get(attribute.name.removesuffix("s"))) is None:
        return None
    held = helper.get_attribute_value(attribute)
    is_list = isinstance(held, list)
    return helper.make_tensor("", data_type, [len(held)] if is_list else [], held if is_list else [held])
