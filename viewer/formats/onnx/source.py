"""A model as read: its protobuf without the large payloads, and where those lie."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnx import (
        FunctionProto,
        GraphProto,
        ModelProto,
        NodeProto,
        SparseTensorProto,
        TensorProto,
    )

    from viewer.formats.onnx.graphs import Protos
    from viewer.formats.onnx.tensors import Tensors
    from viewer.ir import Graph, Model, Node, Tensor


@dataclass(eq=False, repr=False)
class Source:
    path: Path
    file_size: int
    proto: ModelProto
    """A tensor whose payload was left out is marked external: see `tensors.payload`."""
    model: Model
    tensors: Tensors
    protos: Protos
    member: str = ""
    """For an archive, the path in it of the file that was read."""
    encoding: str = "text"
    """The binary message that the file holds (model, graph, tensor or sequence), or else "text"."""

    @property
    def missing_files(self) -> list[str]:
        """The external data files that are absent or too short, as the model names them."""
        return list(self.tensors.files.missing)

    def node_proto(self, node: Node) -> NodeProto:
        return self.protos.nodes[node.index]

    def graph_proto(self, graph: Graph) -> GraphProto | FunctionProto:
        return self.protos.graphs[graph.index]

    def tensor_proto(self, tensor: Tensor) -> TensorProto | SparseTensorProto:
        return self.tensors.protos[tensor]
