"""A helper call for each kind of message, and which of the message's fields it gets right."""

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
    """The fields that the call sets to the message's value. Any that it lacks are removed after."""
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
    """What the functions that write calls may ask of the one that walks the model."""

    weights: WeightsFile

    def message(self, message: Any) -> Code: ...
    def value(self, message: Any, name: str, *, as_text: bool = False) -> Code | None: ...


def data_type(number: int) -> str:
    return _DATA_TYPES.get(number, str(number))


def is_text(*values: str | bytes) -> bool:
    """The parser gives bytes for a text field that is not UTF-8, and no helper takes those."""
    return all(isinstance(value, str) for value in values)


def optional(
    speller: CodeGenerator, message: Any, names: Iterable[str], *, empty: bool = False
) -> dict[str, Code]:
    """Keywords for the fields that the message has. Most helpers pass over one that is `empty`."""
    present = (name for name in names if getattr(message, name) or (empty and message.HasField(name)))
    return {name: code for name in present if (code := speller.value(message, name)) is not None}
