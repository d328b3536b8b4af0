"""Find the external data files, and the tensor that each of their bytes belongs to."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.formats.onnx import Source
from viewer.ir import Node, Tensor, Value
from viewer.sources.files import DataFile

OwnedTensor = tuple[Tensor, Value | Node, str]
"""A tensor, its owner (an initializer's value, or a node), and the name of that node's attribute."""


def owned_tensors(source: Source) -> Iterator[OwnedTensor]:
    """Yield every tensor that may be stored outside the model file."""
    for value in source.model.values:
        if value.initializer is not None:
            yield value.initializer, value, ""
    for node in source.model.nodes:
        if node in source.protos.irregular:
            for attribute in node.attributes:
                held = attribute.value if attribute.type.endswith("tensors") else [attribute.value]
                yield from ((each, node, attribute.name) for each in held or () if isinstance(each, Tensor))


def data_files(source: Source) -> dict[DataFile, list[OwnedTensor]]:
    """Return the external data files that exist, each with its tensors sorted by offset."""
    files: dict[DataFile, list[OwnedTensor]] = {}
    for owned in owned_tensors(source):
        if (storage := owned[0].storage).kind == "external":
            file = source.tensors.files.find(storage.location)
            if isinstance(file, DataFile) and file != source.tensors.own:
                files.setdefault(file, []).append(owned)
    for tensors in files.values():
        tensors.sort(key=lambda owned: owned[0].storage.offset or 0)
    return files


def shares_of(file: DataFile, tensors: list[OwnedTensor]) -> Iterator[tuple[OwnedTensor, int]]:
    """Yield each tensor's byte count. Shared bytes count for the first tensor, and missing bytes for none."""
    reached = 0
    for owned in tensors:
        offset, length = owned[0].storage.offset or 0, owned[0].storage.length or 0
        start, end = max(offset, reached), min(offset + length, file.size)
        if end > start:
            reached = end
            yield owned, end - start
