"""Parse an ONNX file, binary or text, or explain why it cannot be parsed."""

from __future__ import annotations

import importlib
import mmap
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from google.protobuf.message import DecodeError
from onnx import ModelProto

from viewer.errors import ViewerError
from viewer.formats.document import ModelFile
from viewer.formats.onnx import wire
from viewer.formats.onnx.graphs import build_model
from viewer.formats.onnx.source import Source
from viewer.formats.onnx.tensors import Tensors
from viewer.ir.text import bytes_text
from viewer.settings import Settings
from viewer.sources.files import DataFile
from viewer.sources.sniff import HEAD, TEXT_FORMS, explain, sniff

_FRAMES_PER_LEVEL = 10

Decoded = tuple[ModelProto, list[wire.Payload], str]
"""The model, the locations of its large tensor payloads, and the value for `Source.encoding`."""


def load(file: ModelFile) -> Source:
    with nesting_limited(file.path.name):
        proto, payloads, encoding = _decode(file.content)
        tensors = Tensors(file.content, payloads, file.external)
        initializers = proto.graph.initializer[:]  # While these objects live, protobuf makes no others.
        tensors.expect(initializers)
        model, protos = build_model(proto, tensors)
    return Source(file.path, file.size, file.member, model, proto, tensors, protos, encoding)


@contextmanager
def nesting_limited(name: str) -> Iterator[None]:
    """Make room for the deepest nesting that is allowed, and explain a TooDeepError."""
    nesting = Settings.from_environment().nesting
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_PER_LEVEL * nesting))
    try:
        yield
    except wire.TooDeepError:
        raise _unreadable(
            f"{name} nests graphs more than {nesting} deep, which is the limit. "
            "Export it with less nested control flow, or raise VIEWER_NESTING."
        ) from None


def _decode(file: DataFile) -> Decoded:
    name, kind = file.path.name, sniff(file.read(0, HEAD))
    if kind in TEXT_FORMS or kind == "text":
        from viewer.formats.onnx.text_forms import parse_text

        proto, payloads, encoding = parse_text(file), list[wire.Payload](), "text"
    else:
        with file.contents() as data:
            proto, payloads, encoding = _decode_binary(data, name, kind)
    if not proto.HasField("graph"):
        raise _unreadable(
            f"{name} holds no graph: it is cut short, or is not an ONNX model. Download or export it again."
        )
    return proto, payloads, encoding


def _decode_binary(data: bytes | mmap.mmap, name: str, kind: str) -> Decoded:
    failure: Exception | None = None
    proto, payloads = ModelProto(), list[wire.Payload]()
    if kind == "onnx" and not _starts_as_tensor(data):
        try:
            stripped, payloads = wire.scan(data)
            if (proto := _parse(stripped)).HasField("graph"):
                return proto, payloads, "model"
        except (wire.MalformedError, DecodeError) as error:
            failure = error
    from viewer.formats.onnx.lone import decode_lone

    if lone := decode_lone(data, name):
        return lone
    if kind == "tensorflow":
        raise _unreadable(explain(name, kind))
    if data[:1] != b"\x08":
        raise _unreadable(explain(name, "unknown"))
    if isinstance(failure, wire.CutShortError):
        raise _unreadable(
            f"{name} is cut short: it ends after {bytes_text(len(data))}, in the middle of the "
            "model. Wait for the download or export to finish, or do it again."
        )
    if failure:
        raise _unreadable(f"{name} is damaged, or is not an ONNX model. Download or export it again.")
    return proto, payloads, "model"


def _starts_as_tensor(data: bytes | mmap.mmap) -> bool:
    """Detect a TensorProto: dims, then an element type.

    Its int64 data could be misread as a model's graph.
    """
    return bool(re.match(rb"(\x08[\x80-\xff]*[\x00-\x7f])+\x10", data[:HEAD]))


def _parse(data: bytes) -> ModelProto:
    proto = ModelProto()
    try:
        proto.ParseFromString(data)
    except DecodeError:
        # The parser stops at 31 nested graphs unless this private switch is on.
        try:
            allow_deep = importlib.import_module("google._upb._message").SetAllowOversizeProtos
        except (ImportError, AttributeError):
            raise DecodeError from None
        allow_deep(True)
        try:
            proto.ParseFromString(data)
        finally:
            allow_deep(False)
    return proto


def _unreadable(message: str) -> ViewerError:
    return ViewerError("unreadable", message)
