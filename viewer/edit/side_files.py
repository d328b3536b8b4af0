"""Chooses the name of an output's side file, without replacing a file that anything else reads."""

from __future__ import annotations

import ast
import mmap
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from viewer.atomic import is_read_only
from viewer.errors import ViewerError
from viewer.formats.choose import is_model
from viewer.formats.onnx import read, wire
from viewer.heartbeat import send_heartbeat
from viewer.sources.files import relative_location
from viewer.sources.sniff import HEAD, TEXT_FORMS, sniff

_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")
"""Matches the location entry of an external tensor, up to the length of its value."""
_LITERAL = rb"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_WEIGHTS = re.compile(rb"^WEIGHTS = [^=]{0,200}?with_name\(\s*" + _LITERAL, re.MULTILINE)
_STAMP = re.compile(rb"""^WEIGHTS_STAMP = [\s(]*b["']([\w:]+)""", re.MULTILINE)


class SidePlan(NamedTuple):
    wanted: Path
    """The first name that is free, or that belongs to the old output."""
    spare: Path
    """A name that no file has and nothing reads. It equals `wanted` if that name is free."""
    owned: list[Path]
    """The old output's side files, which nothing reads once it is replaced."""
    read: set[Path]
    """All files that the old output reads."""


class SideNames(NamedTuple):
    """The names STEM.SUFFIX, STEM.2.SUFFIX and so on, beside an output."""

    output: Path
    stem: str
    suffix: str
    is_reserved: Callable[[Path], bool]

    def first(self) -> Path:
        return next(self._places())

    def plan(self, *, needs_name: bool) -> SidePlan:
        """Choose the names. If `needs_name` is false, only `owned` in the result is meaningful."""
        # A symbolic link is replaced, and its target keeps its side files.
        read = set() if self.output.is_symlink() else _try_to_read(self.output)
        pattern = re.compile(rf"{re.escape(self.stem)}(\.\d+)?{re.escape(self.suffix)}")
        own = [each for each in read if each.parent == self.output.parent and pattern.fullmatch(each.name)]
        others = _Others(self.output, needs_name or bool(own))
        owned = [each for each in own if not others.may_read(each) and self._is_replaceable(each)]

        def is_free(place: Path) -> bool:
            return not (os.path.lexists(place) or place in read or others.may_read(place))

        wanted = next(each for each in self._places() if each in owned or is_free(each))
        return SidePlan(
            wanted, next(filter(is_free, self._places())) if wanted in owned else wanted, owned, read
        )

    def _is_replaceable(self, place: Path) -> bool:
        if self.is_reserved(place):
            return False
        if not os.path.lexists(place):
            return True
        is_plain = place.is_file() and not place.is_symlink()
        return is_plain and not is_read_only(place) and _has_stamp_of(self.output, place)

    def _places(self) -> Iterator[Path]:
        for number in count(1):
            place = self.output.with_name(self.stem + f".{number}" * (number > 1) + self.suffix)
            if not self.is_reserved(place):
                yield place


class _Others:
    """The files that the other models and scripts in the output's folder read."""

    def __init__(self, output: Path, is_needed: bool) -> None:
        self._read: set[str] = set()
        self._is_unsure = False
        try:
            files = list(output.parent.iterdir()) if is_needed else []
        except PermissionError:
            files, self._is_unsure = [], True
        itself = os.path.join(os.path.realpath(output.parent), output.name)  # noqa: PTH118
        for file in files:
            send_heartbeat()
            if os.path.realpath(file) == itself:  # A link to the output will point to the new output.
                continue
            try:
                self._read.update(map(_identity, _files_read_by(file)))
            except OSError:
                self._is_unsure |= file.suffix.lower() == ".onnx"

    def may_read(self, place: Path) -> bool:
        return _identity(place) in self._read or (self._is_unsure and place.exists())


def _identity(path: Path) -> str:
    """Normalise a path for comparison. Some file systems ignore case."""
    return os.path.realpath(path).casefold()


def _try_to_read(output: Path) -> set[Path]:
    try:
        return _files_read_by(output)
    except OSError:
        return set()


def _files_read_by(file: Path) -> set[Path]:
    """List the files that a model or script refers to, even missing ones.

    Raise OSError if it is unreadable.
    """
    if not file.is_file():
        return set()
    relative = (relative_location(each) for each in set(_locations(file)) if each and "\0" not in each)
    return {file.parent / each for each in relative if each}


def _has_stamp_of(reader: Path, side: Path) -> bool:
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
