"""Parse a TFLite file into a Document."""

from __future__ import annotations

import struct
from collections import Counter
from dataclasses import dataclass

import tflite

from viewer.errors import ViewerError
from viewer.formats.document import ByteItem, Document, ModelFile, TensorBytes
from viewer.formats.tflite.graphs import Builder
from viewer.formats.tflite.tables import DamagedError, Span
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
    with file.content.contents() as data:
        try:
            root = tflite.Model.GetRootAs(data)
            builder = Builder(file.content, root)
            parts = builder.build(), root.Version(), file.content.size, builder.tensors, builder.spans
            return TFLiteDocument(file.path, file.size, file.member, *parts)
        except DamagedError as error:
            reason = str(error)
        except (struct.error, TypeError, ValueError, LookupError, AttributeError, OverflowError):
            # The bindings do not check offsets, and fail with one of these where an offset is wrong.
            reason = "an offset in it leads nowhere"
    name = file.content.path.name
    message = f"{name} is a damaged or incomplete TFLite model: {reason}. Download or convert it again."
    raise ViewerError("unreadable", message)
