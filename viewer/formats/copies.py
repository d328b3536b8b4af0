"""Writes the shared copy of a binary model file by overwriting parts of it, so that no offset changes.

A copy without weights ends with a record of the payloads that it still holds. The others are zeros in the
file, which a reader must not show as values. Stored links depend on the form of that record.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from mmap import mmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from viewer.heartbeat import send_heartbeat
from viewer.ir import Attribute, Model, Storage, Tensor
from viewer.ir.tensor import LEFT_OUT

if TYPE_CHECKING:
    from viewer.formats.document import Document
    from viewer.sources import ByteSource

LONGEST_SETTING = 16
LONGEST_TEXT = 256

_MAGIC = b"viewer: no weights 1\n"
_RANGE = struct.Struct("<QQ")
_COUNT = struct.Struct("<I")
_CHUNK = 1 << 22
_STRING = re.compile(rb"(?<=\x00)[^\x00]{3,}(?=\x00)")
_TEXT = re.compile(rb"[^\x00-\x08\x0e-\x1f]{3,}")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_FLOAT_SETTINGS = ("scales", "activation_alpha", "activation_beta")
_VOCABULARIES = ("pool_int64s", "pool_strings", "stopwords")


class Kept(NamedTuple):
    """What a shared copy keeps."""

    tensors: list[Tensor] | None
    """The only tensors whose data stays. None keeps all the weights."""
    clean: Callable[[str], str] | None
    """Removes stack traces and local paths from a text. None keeps them."""


class Payload(NamedTuple):
    """A range of the file that holds data, and not structure."""

    offset: int
    length: int
    may_hold_text: bool = False
    is_kept: bool = False
    """Whether it is a setting, which stays in a copy without weights."""
    is_private: bool = False
    """Whether it may hold a path that cannot be removed alone, so that it stays only in an exact copy."""


def is_setting(name: str, kind: str, count: int, domain: str) -> bool:
    """Tell whether a list configures an operator, as strides do, and is not learned data."""
    if domain == "ai.onnx.ml" or name in _VOCABULARIES:
        return False
    if kind == "floats":
        return not domain and name in _FLOAT_SETTINGS
    return not domain or count <= LONGEST_SETTING


def is_blob(content: bytes) -> bool:
    if len(content) > LONGEST_TEXT:
        return True
    try:
        return not "".join(content.decode().split()).isprintable()
    except UnicodeError:
        return True


def is_text(content: bytes) -> bool:
    return not _BINARY.search(content)


def texts_of(attribute: Attribute) -> list[str]:
    return (
        [attribute.value]
        if attribute.type == "string"
        else list(attribute.value)
        if attribute.type == "strings"
        else []
    )


def is_custom_setting(attribute: Attribute) -> bool:
    """Tell whether an attribute of a custom operator stays in a copy without weights."""
    if any(is_blob(text.encode(errors="replace")) for text in texts_of(attribute)):
        return False
    count = len(attribute.value) if attribute.type in ("floats", "ints", "strings") else 1
    return count <= 1 or is_setting(attribute.name, attribute.type, count, "custom")


def tensors_of(model: Model) -> Iterator[Tensor]:
    """Yield the initializers and the tensors in attributes."""
    yield from (value.initializer for value in model.values if value.initializer)
    for node in model.nodes:
        for attribute in node.attributes:
            items = attribute.value if attribute.type.endswith("tensors") else [attribute.value]
            yield from (item for item in items or () if isinstance(item, Tensor))


def write_overwritten(data: bytes | mmap, payloads: Iterable[Payload], path: Path, kept: Kept) -> None:
    """Write `data` without the payloads and the text that are not kept. Zeros become holes in the file."""
    payloads = sorted({each for each in payloads if each.length and each.offset + each.length <= len(data)})
    staying = [
        each
        for each in payloads
        if (each.is_kept or kept.tensors is None) and not (each.is_private and kept.clean)
    ]
    removed = sorted(set(payloads).difference(staying))
    # A kept range may lie inside a removed one.
    patches = [(at, data[at : at + size]) for at, size, *_ in staying if kept.tensors is not None]
    ranges = {each: (each.offset, each.length) for each in staying}
    if kept.clean:
        patches += _clean_strings(data, _outside(payloads, len(data)), kept.clean)
        for each in (each for each in staying if each.may_hold_text):
            patches += (cleaned := list(_clean_text(data, each, kept.clean)))
            if cleaned and cleaned[0][0] < each.offset:
                ranges[each] = each.offset, _COUNT.unpack_from(cleaned[0][1])[0]
    with path.open("wb") as file:
        for start, end in _outside(removed, len(data)):
            file.seek(start)
            for at in range(start, end, _CHUNK):
                send_heartbeat()
                file.write(data[at : min(at + _CHUNK, end)])
        for offset, content in patches:
            file.seek(offset)
            file.write(content)
        file.truncate(len(data))
        if kept.tensors is not None:
            file.seek(len(data))
            file.write(b"".join(starmap(_RANGE.pack, ranges.values())) + _COUNT.pack(len(ranges)) + _MAGIC)


def kept_ranges(content: ByteSource) -> set[tuple[int, int]] | None:
    """Return the offset and length of each payload that a copy holds, or None for any other file."""
    end = content.size - len(_MAGIC) - _COUNT.size
    if end < 0 or not (tail := content.read(end, content.size - end)).endswith(_MAGIC):
        return None
    size = _COUNT.unpack_from(tail)[0] * _RANGE.size
    return set(_RANGE.iter_unpack(content.read(end - size, size))) if size <= end else set()


def kept_payloads(document: Document, kept: Kept) -> list[Payload]:
    """Locate the kept tensors of a format that stores them all as raw bytes in the model file."""
    places = filter(None, map(document.tensor_bytes, kept.tensors or ()))
    return [Payload(place.offset, place.length, is_kept=True) for place in places]


def mark_tensors(document: Document, ranges: set[tuple[int, int]]) -> None:
    """Mark the tensors of a copy that `kept_payloads` did not list."""
    for tensor in tensors_of(document.model):
        place = document.tensor_bytes(tensor) if tensor.stored_count is None else None
        if (
            tensor.count
            and tensor.storage.kind != "empty"
            and not (place and (place.offset, place.length) in ranges)
        ):
            leave_out(tensor)


def leave_out(tensor: Tensor) -> None:
    tensor.storage, tensor.elements, tensor.sample = Storage("empty", problem=LEFT_OUT), lambda: None, None


def _outside(payloads: list[Payload], size: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each gap between sorted payloads."""
    at = 0
    for each in payloads:
        if each.offset > at:
            yield at, each.offset
        at = max(at, each.offset + each.length)
    yield at, size


def _clean_strings(
    data: bytes | mmap, gaps: Iterable[tuple[int, int]], clean: Callable[[str], str]
) -> Iterator[tuple[int, bytes]]:
    """Shorten FlatBuffers strings. They are found by their form, so those that no reader shows count too."""
    for start, end in gaps:
        for at, old in _found(_STRING, data, start, end):
            if _has_length(data, at, old) and (new := _cleaned(old, clean)) != old:
                yield _shortened(at, old, new)


def _clean_text(
    data: bytes | mmap, payload: Payload, clean: Callable[[str], str]
) -> Iterator[tuple[int, bytes]]:
    for at, old in _found(_TEXT, data, payload.offset, payload.offset + payload.length):
        if (new := _cleaned(old, clean)) != old:
            is_whole = len(old) == payload.length and _has_length(data, at, old)
            yield _shortened(at, old, new) if is_whole else (at, new.ljust(len(old)))


def _found(
    pattern: re.Pattern[bytes], data: bytes | mmap, start: int, end: int
) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and bytes of each match. It searches a slice, because a remote file is no buffer."""
    base = max(start - 1, 0)  # A pattern may look behind.
    return ((base + each.start(), each[0]) for each in pattern.finditer(data[base:end], start - base))


def _has_length(data: bytes | mmap, at: int, text: bytes) -> bool:
    return at >= _COUNT.size and data[at - _COUNT.size : at] == _COUNT.pack(len(text))


def _shortened(at: int, old: bytes, new: bytes) -> tuple[int, bytes]:
    return at - _COUNT.size, _COUNT.pack(len(new)) + new.ljust(len(old), b"\0")


def _cleaned(old: bytes, clean: Callable[[str], str]) -> bytes:
    """Clean a text within its length. Where there is no room, "(path left out 2)" becomes "(2)"."""
    new = clean(old.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    return new if len(new) <= len(old) else re.sub(rb"path left out ?", b"", new)[: len(old)]
