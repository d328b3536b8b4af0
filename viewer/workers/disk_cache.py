"""Keeps responses on disk, so that a model's first picture after a restart waits for no worker.

An entry is one file: a checksum, a line of JSON that says when the entry is valid, and the response. An entry
that is damaged, outdated or another user's counts as absent, and a failure to write one is ignored.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.queries.revision import Stamps, are_current
from viewer.settings import MEGABYTE, Settings
from viewer.sources.remote.folder import cache_folder, is_remote, trim, write_private

if TYPE_CHECKING:
    from viewer.queries.query import Request
    from viewer.workers.pool import ModelRef

_PACKAGE = Path(__file__).parents[1]
_SMALLEST_ENTRY = 128 << 10
"""Each entry counts as at least this large, which also limits the number of entries."""


class DiskCache:
    def __init__(self, settings: Settings) -> None:
        self._folder = cache_folder() / "responses"
        self._most_bytes = settings.responses_mb * MEGABYTE
        # A lower limit may refuse a model that was drawn before.
        self._version = _digest((_code_version(), settings.limits_as_environment()))

    def read(self, model: ModelRef, request: Request[object]) -> tuple[Stamps, bytes] | None:
        """Return a response with the stamps of the files behind it, if none of them has changed."""
        if not _is_kept(model):
            return None
        file = self._file(model, request)
        with suppress(OSError, ValueError, TypeError):
            if sys.platform != "win32" and file.lstat().st_uid != os.getuid():
                return None
            checksum, _, content = file.read_bytes().partition(b"\n")
            if checksum != _checksum(file, content):
                return None
            head, _, response = content.partition(b"\n")
            version, files = json.loads(head)
            stamps: Stamps = {(path, False): stamp and tuple(stamp) for path, stamp in files}
            if version == self._version and are_current(stamps):
                os.utime(file)
                return stamps, response
        return None

    def write(self, model: ModelRef, request: Request[object], stamps: Stamps, response: bytes) -> None:
        if not _is_kept(model) or len(response) > self._most_bytes // 2:
            return
        file = self._file(model, request)
        head = json.dumps([self._version, [(path, stamp) for (path, _), stamp in stamps.items()]])
        content = head.encode() + b"\n" + response
        with suppress(OSError):
            write_private(file, _checksum(file, content) + b"\n" + content)
            trim(self._folder, self._most_bytes, _SMALLEST_ENTRY)

    def _file(self, model: ModelRef, request: Request[object]) -> Path:
        return self._folder / _digest(tuple(model)) / _digest(request.packed())


def _is_kept(model: ModelRef) -> bool:
    """Return whether a model is only local files that are served in place.

    Nothing of an upload, a link or a draft may outlive its deletion, which another server can make. Only a
    load tells whether a model at an address has changed.
    """
    sides = [(model.path, model.confine), *filter(None, [model.old])]
    return not model.draft and not any(is_stored or is_remote(Path(path)) for path, is_stored in sides)


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:32]


def _checksum(file: Path, content: bytes) -> bytes:
    """The entry's name is part of the checksum, so that a file cannot stand in for another."""
    return sha256(f"{file.parent.name}/{file.name}".encode() + content).hexdigest().encode()


@cache
def _code_version() -> str:
    """Identify our source files and the installed libraries. An installation changes its folder's time."""
    libraries = [each for each in map(Path, sys.path) if each.name.endswith("-packages") and each.is_dir()]
    times = [each.stat().st_mtime_ns for each in libraries]
    return _digest((sys.version, times, sorted(_source_stamps(str(_PACKAGE)))))


def _source_stamps(folder: str) -> Iterator[tuple[str, int, int, int]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                status = entry.stat()
                yield entry.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            elif entry.name != "__pycache__":
                yield from _source_stamps(entry.path)
