"""The file that stands for an address, and beside it what is known about each file of the model."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.sources.remote.addresses import file_name, origin_of, shown
from viewer.sources.remote.folder import RECORDS, cache_folder, write_private
from viewer.sources.remote.transfer import clear_cancel

_FRESH_SECONDS = 60
"""For this long, the other workers of a model do not ask the server about a file again."""
_KEPT_SECONDS = 30 * 24 * 3600
"""A record is deleted once no model has been opened from it for this long."""


class State(NamedTuple):
    """What the server last said about a file."""

    version: str
    """The ETag, or else the time of modification, or else a hash. Empty until that hash is known."""
    size: int
    """It is -1 if the server does not say."""
    has_ranges: bool
    commit: str
    checked: float
    is_absent: bool = False


class Record(NamedTuple):
    path: Path
    url: str
    hosts: list[str] | None

    @staticmethod
    def of(url: str, hosts: Sequence[str] | None) -> Record:
        origin_of(url)
        listed = None if hosts is None else sorted(hosts)
        with _writing():
            return Record(cache_folder() / RECORDS / _folder_name(url, listed) / file_name(url), url, listed)

    @staticmethod
    def at(path: Path) -> Record:
        with contextlib.suppress(OSError, ValueError, TypeError):
            url, hosts = json.loads(path.read_bytes())
            if path.parent.name == _folder_name(url, hosts):
                return Record(path, url, hosts)
        message = f"The address of {path.name} is no longer in the cache. Open the address again."
        raise ViewerError("unreadable", message)

    def save(self) -> None:
        """Write the record unless it is there already, because a new file means a new revision."""
        clear_cancel(self.path.parent)
        try:
            Record.at(self.path)
        except ViewerError:
            self._renew()
        _prune(self.path.parent.parent)

    def state(self, url: str) -> State | None:
        try:
            state = State(*json.loads(self._state_file(url).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return state if list(map(type, state)) == [str, int, bool, str, float, bool] else None

    def is_fresh(self, state: State) -> bool:
        """Return whether a state is recent, and no older than that of the model's own file."""
        own = self.state(self.url) or state
        return own.checked <= state.checked and 0 <= time.time() - state.checked < _FRESH_SECONDS

    def note(self, url: str, state: State) -> None:
        """Keep a file's state. If the file has changed, give the model a new revision."""
        before = self.state(url)
        with _writing():
            write_private(self._state_file(url), json.dumps(state).encode())
        if not before or not (before.version or before.is_absent):
            return
        # A data file without a version always seems changed, and must not reload the model again and again.
        is_telling = url == self.url or state.version or state.is_absent or before.is_absent
        if is_telling and (before[:2], before.commit) != (state[:2], state.commit):
            self._renew()

    def _renew(self) -> None:
        with _writing():
            write_private(self.path, json.dumps([self.url, self.hosts]).encode())

    def _state_file(self, url: str) -> Path:
        return self.path.with_name(f".{digest(url)}")


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = (
            f"The cache for addresses cannot be written: {error.strerror}. "
            "Free some space, or set VIEWER_CACHE_DIR to another folder."
        )
        raise ViewerError("unreadable", message) from None


def _folder_name(url: str, hosts: list[str] | None) -> str:
    """The store holds this name, so it must not let anyone test guesses of a password or query."""
    return digest(url, hosts) if shown(url) == url else digest(_salt(), url, hosts)


def _salt() -> str:
    file = cache_folder() / "salt" / "value"
    if not file.exists():
        new = file.parent.with_name(f".{os.urandom(8).hex()}")
        write_private(new / file.name, os.urandom(32))
        try:
            new.rename(file.parent)  # Unlike a file, a folder never replaces one that another process made.
        except OSError:
            shutil.rmtree(new)
    return file.read_bytes().hex()


def _prune(records: Path) -> None:
    """Delete old records. Each check of an address replaces a file in its folder, which dates the folder."""
    for folder in records.glob("*"):
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(folder)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
