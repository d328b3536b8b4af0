"""Generates the expression for any message: an `onnx.helper` call, plus the fields that it cannot set."""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import FunctionProto, GraphProto, StringStringEntryProto, TensorProto, TypeProto

from viewer.export.script.calls import Call, is_text
from viewer.export.script.code import Bracketed, Code, call, flat, listed, literal, prefixed
from viewer.export.script.fields import class_name, encoded, only, plain_value
from viewer.export.script.helpers import HELPERS
from viewer.export.script.tensors import TensorCalls
from viewer.export.script.weights import WeightsFile
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.tensors import Tensors

_DEEPEST_TYPE = 8  # Python refuses deeply nested brackets.
_LONGEST_NAME = 48
_LONGEST_METADATA = 200


class ModelGenerator:
    def __init__(self, tensors: Tensors, *, all_outside: bool) -> None:
        self.weights = WeightsFile()
        self.tensor_calls = TensorCalls(self, tensors, all_outside=all_outside)
        self.pending: deque[tuple[str, GraphProto | FunctionProto]] = deque()
        """The graphs whose Python functions are called but not yet written.

        One function per graph avoids nesting.
        """
        self.metadata: list[Code] = []
        """Long metadata, moved out of the node lists to keep them readable.

        The entries are numbered from 1.
        """
        self._names: Counter[str] = Counter()
        self._open_types = 0

    def message(self, message: Any) -> Code:
        if isinstance(message, GraphProto | FunctionProto):
            return self.later(message)
        if not isinstance(message, TypeProto):
            return self.call_for(message).whole()
        if self._open_types == _DEEPEST_TYPE:
            return call("onnx.TypeProto.FromString", encoded(message.SerializeToString(), self.weights))
        self._open_types += 1
        code = self.call_for(message).whole()
        self._open_types -= 1
        return code

    def later(self, graph: GraphProto | FunctionProto, name: str = "") -> Code:
        if not name:
            words = re.findall("[a-z0-9]+", text(graph.name).lower())
            kind = "graph" if isinstance(graph, GraphProto) else "function"
            name = "_".join([kind, *words])[:_LONGEST_NAME].rstrip("_")
            self._names[name] += 1
            # Two underscores, which no other name has.
            name += f"__{self._names[name]}" if self._names[name] > 1 else ""
        self.pending.append((name, graph))
        return f"{name}()"

    def call_for(self, message: Any) -> Call:
        if isinstance(message, TensorProto):
            message, made = self.tensor_calls(message)
        else:
            make = HELPERS.get(message.DESCRIPTOR.name)
            made = make(self, message) if make else None
        if made:
            return self.complete(message, made)
        made = self.complete(message, Call("", ()))
        return Call(call(class_name(message.DESCRIPTOR), **made.amendments), (), encoded=made.encoded)

    def complete(self, message: Any, made: Call) -> Call:
        """Add the corrections that make the call's result equal to the message."""
        present, unwritten = set(), []
        for field, value in message.ListFields():
            present.add(name := field.name)
            # No helper accepts text that is not UTF-8, so the call was given an empty string.
            is_mangled = field.type == field.TYPE_STRING and isinstance(value, bytes)
            if name in made.leaves or (name in made.sets and not is_mangled):
                continue
            pairs = made.code and _as_dict(value)
            if pairs and name == "metadata_props" and len(flat(pairs)) > _LONGEST_METADATA:
                self.metadata.append(pairs)
                pairs = f"METADATA[{len(self.metadata)}]"
            if (code := pairs or self.value(message, name)) is None:
                unwritten.append(name)
            else:
                made.amendments[name] = code
        for name in made.sets:
            if name not in present and isinstance(getattr(message, name), str | int):
                made.amendments[name] = "None"
        if data := only(message, unwritten, unknown=True):
            made.encoded.append(encoded(data, self.weights))
        return made

    def value(self, message: Any, name: str, *, as_text: bool = False) -> Code | None:
        if not message.DESCRIPTOR.fields_by_name[name].message_type:
            return plain_value(message, name, self.weights, as_text=as_text)
        value = getattr(message, name)
        return self.message(value) if isinstance(value, Message) else listed(map(self.message, value))


def _as_dict(value: Any) -> Code | None:
    if not isinstance(value, Sequence) or not value or not isinstance(value[0], StringStringEntryProto):
        return None
    for entry in value:
        if len(entry.ListFields()) != 2 or UnknownFieldSet(entry) or not is_text(entry.key, entry.value):
            return None
    if len({entry.key for entry in value}) < len(value):
        return None
    return Bracketed("{", (prefixed(f"{literal(each.key)}: ", literal(each.value)) for each in value), "}")
