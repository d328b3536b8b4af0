"""Open an .ort file. Its nodes are ONNX operators, so the ONNX reader builds its model."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from viewer.formats.copies import Kept, kept_ranges
from viewer.formats.document import ByteItem, Document, ModelFile, TensorBytes
from viewer.formats.flatbuffer import guarded
from viewer.formats.onnx import Source
from viewer.formats.onnx.byte_map import attribute_item
from viewer.formats.onnx.graphs import build_model
from viewer.formats.onnx.load import nesting_limited
from viewer.formats.onnx.tensors import Tensors
from viewer.formats.ort.bindings import import_bindings
from viewer.formats.ort.copies import Held, mark_left_out, write_copy
from viewer.formats.ort.translate import Stored, Translator
from viewer.ir import Tensor


@dataclass(eq=False, repr=False)
class OrtDocument(Document):
    version: str
    _source: Source
    _stored: list[Stored]
    _held: list[Held]

    @property
    def format_title(self) -> str:
        return f"ORT format {self.version}".strip()

    @property
    def as_onnx(self) -> Source:
        return self._source

    def tensor_bytes(self, tensor: Tensor) -> TensorBytes | None:
        return self._source.tensor_bytes(tensor)

    def write_copy(self, path: Path, kept: Kept) -> None:
        write_copy(self._source, self._held, path, kept)

    def byte_map(self) -> Counter[ByteItem]:
        """Count the data of each weight and attribute. Bytes that several share count for the first."""
        source, model = self._source, self.model
        values = {
            id(source.tensor_proto(each.initializer)): each for each in model.values if each.initializer
        }
        nodes = {id(source.node_proto(node)): node for node in model.nodes}
        items, counted_to = Counter[ByteItem](), 0
        for offset, length, owner, attribute in sorted(self._stored, key=lambda each: each.offset):
            if (size := offset + length - max(offset, counted_to)) <= 0:
                continue
            counted_to = offset + length
            value = values.get(id(owner))
            item = ByteItem(value, "weight") if value else attribute_item(nodes[id(owner)], attribute, size)
            items[item] += size
        rest = source.tensors.own.size - items.total()
        items[ByteItem(model.main, "structure", "nodes, names and types")] = rest
        return items


def load(file: ModelFile) -> OrtDocument:
    name = file.content.path.name
    bindings = import_bindings(name)
    with nesting_limited(name):
        with guarded(file.content, "an .ort model") as guard:
            session = bindings.InferenceSession.InferenceSession.GetRootAs(guard.data)
            version = guard.text(session.OrtVersion())
            translator = Translator(guard, bindings, name)
            proto = translator.model(session.Model())
        if (ranges := kept_ranges(file.content)) is not None:
            mark_left_out(translator.held, ranges)
        tensors = Tensors(file.content, translator.payloads, file.external)
        model, protos = build_model(proto, tensors)
    source = Source(file.path, file.size, file.member, model, proto, tensors, protos, "model")
    return OrtDocument(
        file.path, file.size, file.member, model, version, source, translator.stored, translator.held
    )
