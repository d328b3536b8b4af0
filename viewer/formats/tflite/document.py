"""Parse a TFLite file into a Document."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import tflite

from viewer.formats.copies import Kept
from viewer.formats.document import ByteItem, Document, ModelFile, TensorBytes
from viewer.formats.flatbuffer import guarded
from viewer.formats.tflite.copies import mark_left_out, write_copy
from viewer.formats.tflite.graphs import Builder
from viewer.formats.tflite.tables import Span
from viewer.formats.tflite.tensors import Tensors
from viewer.ir import Tensor


@dataclass(eq=False, repr=False)
class TFLiteDocument(Document):
    schema_version: int
    content_size: int
    tensors: Tensors
    spans: list[tuple[Span, ByteItem]]

    @property
    def format_title(self) -> str:
        return f"TFLite {self.schema_version}"

    def tensor_bytes(self, tensor: Tensor) -> TensorBytes | None:
        return self.tensors.raw_bytes(tensor)

    def write_copy(self, path: Path, kept: Kept) -> None:
        write_copy(self, path, kept)

    def tensor_strings(self, tensor: Tensor) -> list[str] | None:
        return self.tensors.strings(tensor) if tensor.dtype == "string" else None

    def byte_map(self) -> Counter[ByteItem]:
        """Count the bytes of each part. Bytes that several parts share belong to the first."""
        items: Counter[ByteItem] = Counter()
        reached = 0
        for (offset, length), item in sorted(self.spans, key=lambda entry: entry[0].offset):
            if offset + length > reached and length:
                items[item] += offset + length - max(offset, reached)
                reached = offset + length
        items[ByteItem(self.model.main, "structure", "nodes and names")] = self.content_size - items.total()
        return items


def load(file: ModelFile) -> TFLiteDocument:
    with guarded(file.content, "a TFLite model") as guard:
        root = tflite.Model.GetRootAs(guard.data)
        builder = Builder(file.content, guard, root)
        parts = builder.build(), root.Version(), file.content.size, builder.tensors, builder.spans
    document = TFLiteDocument(file.path, file.size, file.member, *parts)
    mark_left_out(document)
    return document
