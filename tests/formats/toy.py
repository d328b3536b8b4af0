"""A tiny format for tests: a magic number, then the float32 weights of one Scale node."""

import struct
from collections import Counter
from dataclasses import dataclass

from viewer.formats.document import ByteItem, Document, Format, TensorBytes
from viewer.ir import Graph, Model, Node, Storage, Tensor, Use, Value, ValueType
from viewer.sources.files import DataFile

MAGIC = b"\x01TOY"
TOY = MAGIC + struct.pack("<3f", 1.5, -2, 4)


@dataclass(eq=False)
class ToyDocument(Document):
    content: DataFile

    def tensor_bytes(self, tensor):
        return TensorBytes(self.content, len(MAGIC), tensor.nbytes)

    def byte_map(self):
        weight = self.model.values[1]
        header = ByteItem(self.model.main, "structure", "header")
        return Counter({header: len(MAGIC), ByteItem(weight, "weight"): weight.initializer.nbytes})


def parse(file):
    count = (file.content.size - len(MAGIC)) // 4
    graph, rows = Graph(0, "toy", "main", {}), ValueType("tensor", "float32", ("batch", count))
    x = Value(0, "x", graph, is_input=True, declared=rows)
    w = Value(1, "w", graph, initializer=Tensor("w", "float32", (count,), 4 * count, Storage(), lambda: None))
    y = Value(2, "y", graph, declared=rows)
    y.producer = node = Node(0, "scale", "Scale", "toy", graph, [x, w], [y], (), {})
    x.uses, w.uses = [Use(node, 0)], [Use(node, 1)]
    graph.inputs, graph.outputs, graph.values = [x], [y], [x, w, y]
    graph.nodes = graph.sorted_nodes = [node]
    model = Model(0, {}, [graph], [node], graph.values)
    return ToyDocument(file.path, file.size, file.member, model, file.content)


FORMAT = Format(".toy", lambda _, head: head.startswith(MAGIC), parse)
