"""Open a file as a Source, or say why it does not open."""

from __future__ import annotations

import importlib
import mmap
import os
import stat
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError
from onnx import ModelProto

from viewer.errors import ViewerError
from viewer.model.collector import collector_paused
from viewer.model.text import bytes_text
from viewer.reader import wire
from viewer.reader.files import DataFile, ExternalFiles
from viewer.reader.graphs import build_model
from viewer.reader.sniff import HEAD, explain, sniff
from viewer.reader.source import Source
from viewer.reader.tensors import Tensors


def load(path: Path, *, confine: bool) -> Source:
    try:
        _require_file(path)
        with path.open("rb") as file, collector_paused():
            own = DataFile.of(path, os.fstat(file.fileno()))
            proto, payloads = _decode(file, own)
            tensors = Tensors(own, payloads, ExternalFiles(path.parent, confine=confine))
            model, protos = build_model(proto, tensors)
    except FileNotFoundError:
        raise _unreadable(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise _unreadable(
            f"{path.name} cannot be read: {error.strerror or error}. "
            "Check the path and the file's permissions."
        ) from None
    except wire.TooDeepError:
        raise _unreadable(
            f"{path.name} nests graphs more than {wire.DEEPEST_GRAPH} deep, which is the limit. "
            "Export it with less nested control flow."
        ) from None
    return Source(path, own.size, proto, model, tensors, protos)


def _require_file(path: Path) -> None:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise _unreadable(f"{path} is a folder. Name the .onnx file in it.")
    if not stat.S_ISREG(mode):
        raise _unreadable(f"{path} is not a regular file. Save the model to a file and open that.")


def _decode(file: BinaryIO, own: DataFile) -> tuple[ModelProto, list[wire.Payload]]:
    """Each form of file that can be read has its branch here."""
    kind = sniff(file.read(HEAD))
    if kind == "onnx":
        return _decode_binary(file, own)
    raise _unreadable(explain(own.path.name, kind))


def _decode_binary(file: BinaryIO, own: DataFile) -> tuple[ModelProto, list[wire.Payload]]:
    name = own.path.name
    try:
        stripped, payloads = _scan(file)
        proto = _parse(stripped)
    except (wire.MalformedError, DecodeError) as error:
        file.seek(0)
        if file.read(1) != b"\x08":
            raise _unreadable(explain(name, "unknown")) from None
        if isinstance(error, wire.CutShortError):
            raise _unreadable(
                f"{name} is cut short: it ends after {bytes_text(own.size)}, in the middle of the "
                "model. Wait for the download or export to finish, or do it again."
            ) from None
        raise _unreadable(
            f"{name} is damaged, or is not an ONNX model. Download or export it again."
        ) from None
    if not proto.HasField("graph"):
        raise _unreadable(
            f"{name} holds no graph: it is cut short, or is something else, such as a lone tensor. "
            "Open the model's .onnx file, or export it again."
        )
    return proto, payloads


def _scan(file: BinaryIO) -> wire.Scan:
    try:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        # Some file systems cannot map files.
        file.seek(0)
        return wire.scan(file.read())
    with mapped:
        return wire.scan(mapped)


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
