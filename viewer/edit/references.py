"""Finds the files that a model, or an exported script, reads from its folder."""

from __future__ import annotations

import ast
import mmap
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from viewer.errors import ViewerError
from viewer.formats.choose import is_model
from viewer.formats.onnx import read, wire
from viewer.sources.files import relative_location
from viewer.sources.sniff import HEAD, TEXT_FORMS, sniff

_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")
"""Matches the location entry of an external tensor, up to the length of its value."""
_LITERAL = rb"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_WEIGHTS = re.compile(rb"^WEIGHTS = [^=]{0,200}?with_name\(\s*" + _LITERAL, re.MULTILINE)
_STAMP = re.compile(rb"""^WEIGHTS_STAMP = [\s(]*b["']([\w:]+)""", re.MULTILINE)


def files_read_by(file: Path) -> set[Path]:
    """List the files that a model or script refers to, even missing ones.

    Raise OSError if it is unreadable.
    """
    if not file.is_file():
        return set()
    relative = (relative_location(each) for each in set(_locations(file)) if each and "\0" not in each)
    return {file.parent / each for each in relative if each}


def has_stamp_of(reader: Path, side: Path) -> bool:
    """Tell whether the side file ends with the stamp that a script expects. A model needs no stamp."""
    try:
        with reader.open("rb") as file:
            if not _is_script(reader, head := file.read(HEAD)):
                return True
            found = _STAMP.search(head + file.read())
        with side.open("rb") as file:
            file.seek(max(0, side.stat().st_size - HEAD))
            return found is not None and file.read().endswith(found[1])
    except OSError:
        return False


def _is_script(path: Path, head: bytes) -> bool:
    return path.suffix.lower() == ".py" or head.startswith(b'"""Builds an ONNX model.')


def _locations(path: Path) -> Iterable[str]:
    with path.open("rb") as file:
        head = file.read(HEAD)
        if _is_script(path, head):
            return _in_script(head + file.read())
        kind = sniff(head)
        is_packed_alone = kind == "gzip" and path.name.lower().endswith(".onnx.gz")
        if not (kind == "onnx" or kind in TEXT_FORMS or is_packed_alone) or not is_model(path):
            return []
        if kind != "onnx":
            try:
                return [tensor.storage.location for tensor in read(path).tensors.protos]
            except ViewerError:
                return []
        try:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError):  # Some file systems cannot map files.
            return list(_in_binary(head + file.read()))
        with mapped:
            return list(_in_binary(mapped))


def _in_script(source: bytes) -> list[str]:
    if found := _WEIGHTS.search(source):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(found[1].decode())]
    return []


def _in_binary(data: bytes | mmap.mmap) -> Iterator[str]:
    """Find the data file locations, skipping the weights. Search the whole file if it is malformed."""
    with suppress(wire.MalformedError, wire.TooDeepError, RecursionError):
        data = wire.scan(data).stripped
    for found in _LOCATION.finditer(data):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1]))
        if not (location := os.fsdecode(data[found.end() : found.end() + length])).startswith(wire.MARK):
            yield location
