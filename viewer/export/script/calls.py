"""The type that describes an `onnx.helper` call, and which fields of a message the call sets correctly."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

from onnx import TensorProto

from viewer.export.script.code import Code, call
from viewer.export.script.weights import WeightsFile

_DATA_TYPES = {number: f"TensorProto.{name}" for name, number in TensorProto.DataType.items()}


@dataclass
class Call:
    code: Code
    sets: Collection[str]
    """The fields that the call sets. If the message lacks one of them, it is cleared after the call."""
    leaves: Collection[str] = ()
    """Fields that the call gets right whether or not the message has them."""
    amendments: dict[str, Code] = field(default_factory=dict)
    encoded: list[Code] = field(default_factory=list)

    def whole(self) -> Code:
        code = call("amend", self.code, **self.amendments) if self.amendments else self.code
        for encoded in self.encoded:
            code = call("merge", code, encoded)
        return code


class CodeGenerator(Protocol):
    """The interface that the functions for each kind of message use to generate nested code."""

    weights: WeightsFile

    def message(self, message: Any) -> Code: ...
    def value(self, message: Any, name: str, *, as_text: bool = False) -> Code | None: ...


def data_type(number: int) -> str:
    return _DATA_TYPES.get(number, str(number))


def is_text(*values: str | bytes) -> bool:
    """Tell whether all values are str. Protobuf returns bytes for invalid UTF-8, which no helper accepts."""
    return all(isinstance(value, str) for value in values)


def optional(
    generator: CodeGenerator, message: Any, names: Iterable[str], *, empty: bool = False
) -> dict[str, Code]:
    """Return keyword arguments for the message's fields. Include empty fields only if `empty` is true."""
    present = (name for name in names if getattr(message, name) or (empty and message.HasField(name)))
    return {name: code for name in present if (code := generator.value(message, name)) is not None}
