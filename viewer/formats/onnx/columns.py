"""Read each field of many nodes at once. Reading the fields of one message after another is much slower.

The nodes' encodings are joined, and parsed as a single message in which every field is repeated.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from onnx import NodeProto

from viewer.formats.onnx.fields import text
from viewer.formats.onnx.wire import sized_record

END = os.urandom(8).hex()
"""Follows the inputs, and the outputs, of each node. It is random, so that no file can contain it."""
ENCODED_END = END.encode()
"""Follows the attributes of each node."""

_NUMBERS = {name: field.number for name, field in NodeProto.DESCRIPTOR.fields_by_name.items()}
_SEPARATOR = b"".join(sized_record(_NUMBERS[name], ENCODED_END) for name in ("input", "output", "attribute"))


def _message_class() -> Any:
    """Declare the message. Its FileDescriptorProto is encoded here, since that module is slow to import."""
    repeated, string, encoded = 3, 9, 12
    fields = b""
    for name, field in NodeProto.DESCRIPTOR.fields_by_name.items():
        kind = encoded if field.message_type else string
        numbers = bytes([3 << 3, field.number, 4 << 3, repeated, 5 << 3, kind])
        fields += sized_record(2, sized_record(1, name.encode()) + numbers)
    pool = DescriptorPool()
    pool.AddSerializedFile(sized_record(1, b"columns") + sized_record(4, sized_record(1, b"Nodes") + fields))
    return GetMessageClass(pool.FindMessageTypeByName("Nodes"))


_Nodes = _message_class()


class Columns:
    def __init__(self, protos: Sequence[NodeProto]) -> None:
        self._protos = protos
        self._all = _Nodes.FromString(_SEPARATOR.join([*map(NodeProto.SerializeToString, protos), b""]))

    def has(self, field: str) -> bool:
        """Tell whether any node has a field."""
        return bool(getattr(self._all, field))

    def joined(self, field: str) -> Iterator[Any]:
        """Return an iterator over the inputs, outputs or encoded attributes of all nodes, with their ends."""
        column: list[Any] = getattr(self._all, field)[:]
        return iter(column)

    def texts(self, field: str) -> Iterable[str]:
        """Return each node's value of a text field."""
        column = getattr(self._all, field)[:]
        if not column:
            return repeat("", len(self._protos))
        if len(column) < len(self._protos):
            column = [getattr(proto, field) for proto in self._protos]
        return map(text, column) if bytes in map(type, column) else column
