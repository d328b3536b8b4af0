"""A parsed ONNX file: its protobuf without the large tensor payloads, and where those are in the file."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from viewer.formats.document import ByteItem, Document, TensorBytes

if TYPE_CHECKING:
    from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto

    from viewer.formats.onnx.graphs import Protos
    from viewer.formats.onnx.tensors import Tensors
    from viewer.ir import Graph, Node, Tensor
    from viewer.sources.files import DataFile


@dataclass(eq=False, repr=False)
class Source(Document):
    """The document of an ONNX file. Code that needs the protobuf takes a Source instead of a Document."""

    proto: ModelProto
    """A tensor whose payload stayed in the file is marked as external. See `Tensors.payload`."""
    tensors: Tensors
    protos: Protos
    encoding: str = "text"
    """The message in a binary file (model, graph, tensor or sequence), or "text" for a text file."""
    is_edited: ClassVar[bool] = False
    """Whether the file at `path` holds only the original, so that a runtime must not be given it."""

    @property
    def as_onnx(self) -> Source:
        return self

    def tensor_bytes(self, tensor: Tensor) -> TensorBytes | None:
        return self.tensors.raw_bytes(tensor)

    def byte_map(self) -> Counter[ByteItem]:
        """Count each part's bytes. For a text file, count those that it would have in a binary file."""
        from viewer.formats.onnx.byte_map import attribute_bytes

        if self.encoding == "text":
            return attribute_bytes(self, self.proto.SerializeToString(), "model")
        with self.tensors.own.contents() as data:
            return attribute_bytes(self, data, self.encoding)

    def data_file(self, location: str) -> DataFile | None:
        file = self.tensors.files.find(location)
        return None if isinstance(file, str) or file == self.tensors.own else file

    @property
    def data_locations(self) -> list[str]:
        storages = (tensor.storage for tensor in self.tensors.protos)
        found = {each.location for each in storages if each.kind == "external" and not each.problem}
        return sorted(found.union(self.missing_files))

    @property
    def missing_files(self) -> list[str]:
        return list(self.tensors.files.missing)

    def node_proto(self, node: Node) -> NodeProto:
        return self.protos.nodes[node.index]

    def graph_proto(self, graph: Graph) -> GraphProto | FunctionProto:
        return self.protos.graphs[graph.index]

    def tensor_proto(self, tensor: Tensor) -> TensorProto | SparseTensorProto:
        return self.tensors.protos[tensor]
