"""Chooses the name of an output's side file, without replacing a file that anything else reads."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from viewer.atomic import is_read_only
from viewer.edit.references import files_read_by, has_stamp_of
from viewer.heartbeat import send_heartbeat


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
        return is_plain and not is_read_only(place) and has_stamp_of(self.output, place)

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
                self._read.update(map(_identity, files_read_by(file)))
            except OSError:
                self._is_unsure |= file.suffix.lower() == ".onnx"

    def may_read(self, place: Path) -> bool:
        return _identity(place) in self._read or (self._is_unsure and place.exists())


def _identity(path: Path) -> str:
    """Normalise a path for comparison. Some file systems ignore case."""
    return os.path.realpath(path).casefold()


def _try_to_read(output: Path) -> set[Path]:
    try:
        return files_read_by(output)
    except OSError:
        return set()
