"""Open a file as a Source, or say why it does not open."""

from __future__ import annotations

import importlib
import mmap
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError
from onnx import ModelProto

from viewer.errors import ViewerError
from viewer.formats.onnx import wire
from viewer.formats.onnx.graphs import build_model
from viewer.formats.onnx.source import Source
from viewer.formats.onnx.tensors import Tensors
from viewer.ir.collector import collector_paused
from viewer.ir.text import bytes_text
from viewer.settings import Settings
from viewer.sources.files import DataFile, ExternalFiles
from viewer.sources.sniff import ARCHIVES, HEAD, TEXT_FORMS, explain, sniff

_FRAMES_PER_LEVEL = 10

Decoded = tuple[ModelProto, list[wire.Payload], str]
"""The last is `Source.encoding`."""


def load(path: Path, *, confine: bool) -> Source:
    nesting = Settings.from_environment().nesting
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_PER_LEVEL * nesting))
    try:
        _require_file(path)
        with path.open("rb") as file, collector_paused():
            whole = DataFile.of(path, os.fstat(file.fileno()))
            kind = sniff(file.read(HEAD))
            own, packed = _unpack(path, kind) if kind in ARCHIVES else (whole, {})
            proto, payloads, encoding = _decode(file, own)
            tensors = Tensors(own, payloads, ExternalFiles(path.parent, confine=confine, packed=packed))
            model, protos = build_model(proto, tensors)
    except FileNotFoundError:
        raise _unreadable(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise _unreadable(
            f"{path.name} cannot be read: {error.strerror or error}. "
            "Check the path, the file's permissions and the free disk space."
        ) from None
    except wire.TooDeepError:
        raise _unreadable(
            f"{path.name} nests graphs more than {nesting} deep, which is the limit. "
            "Export it with less nested control flow, or raise VIEWER_NESTING."
        ) from None
    member = own.path.as_posix() if packed else ""
    return Source(path, whole.size, proto, model, tensors, protos, member, encoding)


@contextmanager
def own_bytes(source: Source) -> Iterator[bytes | mmap.mmap]:
    """The model's file, or its member of an archive, if that is still as it was read."""
    own = source.tensors.own
    own.read(0, 0)
    with source.path.open("rb") as file, _contents(file, own) as data:
        yield data


def _require_file(path: Path) -> None:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise _unreadable(f"{path} is a folder. Name the .onnx file in it.")
    if not stat.S_ISREG(mode):
        raise _unreadable(f"{path} is not a regular file. Save the model to a file and open that.")


def _unpack(path: Path, kind: str) -> tuple[DataFile, dict[str, DataFile]]:
    """The model in an archive, and the members by their path from its folder."""
    from viewer.sources.archives import Archive
    from viewer.sources.choose import choose_member

    members = {file.path: file for file in Archive(path, kind).members.values()}
    chosen = choose_member(members, lambda member: members[member].read(0, HEAD), path.name)
    beside = (member for member in members if member.is_relative_to(chosen.parent))
    return members[chosen], {each.relative_to(chosen.parent).as_posix(): members[each] for each in beside}


def _decode(file: BinaryIO, own: DataFile) -> Decoded:
    """Each form of file that can be read has its branch here."""
    name, kind = own.path.name, sniff(head := own.read(0, HEAD))
    # Plain text may yet be a model after a long comment.
    if kind in TEXT_FORMS or (kind == "text" and head.replace(b"\0", b"").count(b"#") > 3):
        from viewer.formats.onnx.text_forms import parse_text

        proto, payloads, encoding = parse_text(own), list[wire.Payload](), "text"
    # A lone graph can start as a TensorFlow graph does.
    elif kind in ("onnx", "protobuf", "tensorflow"):
        with _contents(file, own) as data:
            proto, payloads, encoding = _decode_binary(data, name, kind)
    else:
        raise _unreadable(explain(name, kind))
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
    """Dims, then an element type. Its int64 data could otherwise pass for a model's graph."""
    return bool(re.match(rb"(\x08[\x80-\xff]*[\x00-\x7f])+\x10", data[:HEAD]))


@contextmanager
def _contents(file: BinaryIO, own: DataFile) -> Iterator[bytes | mmap.mmap]:
    try:
        mapped = mmap.mmap(
            (own.unpacked or file).fileno(), own.size, access=mmap.ACCESS_READ, offset=own.start
        )
    except (OSError, ValueError):
        # Some file systems cannot map files, and a small member may start in the middle of a page.
        mapped = None
    if mapped is None:
        yield own.read(0, own.size)
    else:
        with mapped:
            yield mapped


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
