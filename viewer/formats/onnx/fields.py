"""Read protobuf text fields, which may hold bytes that are not valid UTF-8."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def text(field: str | bytes) -> str:
    """Convert a field to text. The parser returns invalid UTF-8 as bytes, which are shown as escapes."""
    return field if isinstance(field, str) else field.decode("utf-8", "backslashreplace")


def domain_name(field: str | bytes) -> str:
    return "" if field == "ai.onnx" else text(field)


def pairs(entries: Iterable[Any]) -> dict[str, str]:
    return {text(entry.key): text(entry.value) for entry in entries}


def opset_versions(imports: Iterable[Any]) -> dict[str, int]:
    return {domain_name(entry.domain): entry.version for entry in imports}


class Metadata(Mapping[str, str]):
    """A view of a message's metadata_props. Exporters put long stack traces there, so nothing is copied."""

    __slots__ = ("_proto",)

    def __init__(self, proto: Any) -> None:
        self._proto = proto

    def __getitem__(self, key: str) -> str:
        for entry in reversed(self._proto.metadata_props):
            if text(entry.key) == key:
                return text(entry.value)
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(text(entry.key) for entry in self._proto.metadata_props))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self._proto.metadata_props)
