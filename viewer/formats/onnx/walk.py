"""Visits every message in a protobuf, so that no tensor or text is missed."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import Message
from onnx import TensorProto


def messages(root: Message, *, types: bool = False) -> Iterator[Any]:
    """Yield every message, which the caller may change at once. Type messages are skipped unless `types`."""
    pending = [root]
    while pending:
        yield (message := pending.pop())
        for field, value in message.ListFields():
            if field.message_type and (types or field.message_type.name != "TypeProto"):
                pending.extend([value] if isinstance(value, Message) else reversed(value))


def tensors_in(root: Message) -> Iterator[TensorProto]:
    return (each for each in messages(root) if isinstance(each, TensorProto))
