"""A copy of a model to change. Large weights stay in their files until it is saved."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.graphs import build_model
from viewer.ir import Graph, Node, Tensor, Value
from viewer.ir.collector import collector_paused

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from viewer.ir.sizes import Sizes
    from viewer.shapes import Shapes


class Draft:
    """Change `proto` in place, then `refresh`.

    A tensor may be renamed, moved or copied like any message: its weights follow it.
    """

    def __init__(self, source: Source, proto: ModelProto | None = None) -> None:
        """`proto` is taken as it is, in place of a copy of the source's."""
        self.original = source
        if proto is None:
            proto = ModelProto()
            proto.CopyFrom(source.proto)
        self.proto = proto
        self.as_one_file = False
        """Whether to save it with all its weights inside, if they fit."""
        self.refresh()

    def refresh(self) -> Source:
        """Reads `proto` anew. Nodes, values and graphs from before no longer apply."""
        tensors = self.original.tensors.for_copy()
        with collector_paused():
            model, protos = build_model(self.proto, tensors)
        self.source = replace(self.original, proto=self.proto, model=model, tensors=tensors, protos=protos)
        """The draft as of the last refresh. Its protos are parts of `proto`."""
        self._shapes: Shapes | None = None
        return self.source

    def shapes(self, sizes: Sizes | None = None) -> Shapes:
        """Refined, for `source`. Ask before changing `proto`, or after a refresh."""
        from viewer.ir.sizes import Sizes
        from viewer.shapes import refine_shapes

        if sizes is not None:
            return refine_shapes(self.source, sizes)
        if self._shapes is None:
            self._shapes = refine_shapes(self.source, Sizes())
        return self._shapes

    def node_proto(self, node: Node) -> NodeProto:
        """Until the first refresh, the original's nodes, graphs and values will do as well."""
        return self.source.node_proto(node)

    def graph_proto(self, graph: Graph) -> GraphProto | FunctionProto:
        return self.source.graph_proto(graph)

    def initializer_proto(self, value: Value) -> TensorProto | SparseTensorProto | None:
        tensor = self.source.model.values[value.index].initializer
        return None if tensor is None else self.source.tensor_proto(tensor)

    def whole(self, tensor: TensorProto) -> TensorProto:
        """A tensor with this one's type and shape, and its data in memory."""
        if (whole := self.source.tensors.whole(tensor)) is None:
            self.source.tensors.own.read(0, 0)
            problem = self.source.tensors.storage(tensor).problem or "Its file has changed. Reload the model."
            raise ViewerError(
                "no_data", f"The values of {text(tensor.name) or 'a tensor'} are needed. {problem}"
            )
        return whole

    def array(self, tensor: Tensor | TensorProto) -> NDArray[Any]:
        """A dense tensor's values. A Tensor may be the draft's or the original's."""
        from onnx import numpy_helper

        proto = tensor
        if isinstance(tensor, Tensor):
            proto = self.source.tensors.protos.get(tensor) or self.original.tensor_proto(tensor)
        try:
            if isinstance(proto, TensorProto):
                return numpy_helper.to_array(self.whole(proto))
        except (ValueError, TypeError, KeyError):
            pass
        message = f"{text(tensor.name) or 'A tensor'} is sparse, or its data does not fit its shape."
        raise ViewerError("no_data", f"{message} `viewer check` tells more.")

    def add_tensor(self, graph: Graph, name: str, array: NDArray[Any]) -> None:
        """As an initializer, or where the format has none that is not an input, as a Constant."""
        from onnx import helper, numpy_helper

        proto, tensor = self.graph_proto(graph), numpy_helper.from_array(array, name)
        if isinstance(proto, FunctionProto) or (self.proto.ir_version < 4 and graph.kind != "main"):
            proto.node.insert(0, helper.make_node("Constant", [], [name], value=tensor))
            return
        proto.initializer.append(tensor)
        if self.proto.ir_version < 4:
            proto.input.append(helper.make_tensor_value_info(name, tensor.data_type, array.shape))
