"""A parsed ONNX file: its protobuf without the large tensor payloads, and where those are in the file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from viewer.formats.document import Document, TensorBytes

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
    from viewer.ir import Graph, Node, Tensor


@dataclass(eq=False, repr=False)
class Source(Document):
    capabilities = frozenset({"onnx"})

    proto: ModelProto
    """A tensor whose payload stayed in the file is marked as external. See `Tensors.payload`."""
    tensors: Tensors
    protos: Protos
    encoding: str = "text"
    """The message in a binary file (model, graph, tensor or sequence), or "text" for a text file."""

    def tensor_bytes(self, tensor: Tensor) -> TensorBytes | None:
        return self.tensors.raw_bytes(tensor)

    @property
    def missing_files(self) -> list[str]:
        """List the external data files that are absent or too short, as the model names them."""
        return list(self.tensors.files.missing)

    def node_proto(self, node: Node) -> NodeProto:
        return self.protos.nodes[node.index]

    def graph_proto(self, graph: Graph) -> GraphProto | FunctionProto:
        return self.protos.graphs[graph.index]

    def tensor_proto(self, tensor: Tensor) -> TensorProto | SparseTensorProto:
        return self.tensors.protos[tensor]
