"""Writes the shared copy of an .ort file, and marks what such a copy lacks when it is read."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from onnx import AttributeProto, TensorProto

from viewer.formats.copies import Kept, Payload, is_blob, is_setting, write_overwritten
from viewer.formats.onnx import Source
from viewer.formats.onnx.fields import domain_name
from viewer.ir.tensor import LEFT_OUT, LEFT_OUT_LOCATION

_LISTS: dict[int, str] = {
    AttributeProto.FLOATS: "floats",
    AttributeProto.INTS: "ints",
    AttributeProto.STRINGS: "strings",
}
_BLANKS = {"floats": math.nan, "ints": 0, "strings": b""}


class Held(NamedTuple):
    """A tensor or an attribute, with the ranges of the file that hold its data."""

    message: TensorProto | AttributeProto
    spans: list[tuple[int, int]]
    domain: str = ""
    """That of an attribute's node."""


def write_copy(source: Source, held: list[Held], path: Path, kept: Kept) -> None:
    with source.tensors.own.contents() as data:
        write_overwritten(data, _payloads(source, held, kept), path, kept)


def mark_left_out(held: list[Held], ranges: set[tuple[int, int]]) -> None:
    """Mark the messages whose data is outside the kept `ranges`, as a copy of an ONNX model does."""
    for message, spans, _ in held:
        if all(span in ranges or not span[1] for span in spans):
            continue
        if isinstance(message, TensorProto):
            for field in ("raw_data", "string_data", "external_data"):
                message.ClearField(field)
            message.data_location = TensorProto.EXTERNAL
            message.external_data.add(key="location", value=LEFT_OUT_LOCATION)
            continue
        message.doc_string = LEFT_OUT
        if kind := _LISTS.get(message.type):
            values = getattr(message, kind)
            values[:] = [_BLANKS[kind]] * len(values)
        else:
            message.s = b""


def _payloads(source: Source, held: list[Held], kept: Kept) -> Iterator[Payload]:
    tensors = {id(source.tensor_proto(tensor)): tensor for tensor in kept.tensors or ()}
    for message, spans, domain in held:
        if isinstance(message, TensorProto):
            is_text = message.data_type == TensorProto.STRING
            tensor = tensors.get(id(message))
            # A scalar can hide a large blob.
            is_kept = tensor is not None and sum(length for _, length in spans) <= (tensor.nbytes or 0)
        else:
            is_text = message.type in (AttributeProto.STRING, AttributeProto.STRINGS)
            is_kept = message.doc_string != LEFT_OUT and _is_kept(message, domain_name(domain))
        yield from (Payload(*span, may_hold_text=is_text, is_kept=is_kept) for span in spans)


def _is_kept(attribute: AttributeProto, domain: str) -> bool:
    if any(map(is_blob, (attribute.s, *attribute.strings))):
        return False
    kind = _LISTS.get(attribute.type)
    count = len(getattr(attribute, kind)) if kind else 1
    return count <= 1 or is_setting(attribute.name, kind or "", count, domain)
