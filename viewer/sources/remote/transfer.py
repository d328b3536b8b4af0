"""Progress and cancelling, which pass between processes as files beside a model's record."""

from __future__ import annotations

import contextlib
import json
import math
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from viewer.errors import ViewerError
from viewer.heartbeat import send_heartbeat

_PROGRESS, _CANCEL, _STOPPED = ".progress", ".cancel", ".stopped"
_REPORT_SECONDS = 0.1
_PAUSE_SECONDS = 1.5
"""Requests with shorter pauses between them belong to one piece of work."""


@dataclass
class _Work:
    """A run of requests for one model. It may go through many files, and a cancel stops all of it."""

    began: float = 0.0
    latest: float = 0.0
    reported: float = 0.0


@lru_cache(64)
def _work_for(_folder: Path) -> _Work:
    return _Work()


class Transfer:
    """Counts the bytes that one process fetches of one file."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name
        self._done = self._size = 0
        self._work = _work_for(folder)

    def begin(self, size: int) -> None:
        """Call this before each request."""
        now, latest = time.time(), self._work.latest
        # If a cancel has stopped another process since our last request, it was not meant for this one.
        if now - latest > _PAUSE_SECONDS or _time_in(self._folder / _STOPPED) > latest:
            self._work.began, self._done = now, 0
        self._size = max(size, 0)
        self.add(0)

    def add(self, count: int) -> None:
        self._done += count
        self._work.latest = time.time()
        if self._work.latest - self._work.reported < _REPORT_SECONDS:
            return
        self._work.reported = self._work.latest
        send_heartbeat()
        if _time_in(self._folder / _CANCEL) >= self._work.began:
            self._work.latest = self._work.reported = 0
            _write_time(self._folder / _STOPPED)
            raise ViewerError("cancelled", f"Fetching {self._name} was cancelled.")
        with contextlib.suppress(OSError):
            done = min(self._done, self._size or self._done)
            # One write of a fixed length, so that a reader never finds the file empty.
            (self._folder / _PROGRESS).touch(0o600)
            with (self._folder / _PROGRESS).open("r+b") as file:
                file.write(json.dumps([self._name, done, self._size]).encode().ljust(2048))


def read_progress(folder: Path) -> tuple[str, int, int] | None:
    with contextlib.suppress(OSError, ValueError):
        if time.time() - (folder / _PROGRESS).stat().st_mtime < _PAUSE_SECONDS:
            name, done, size = json.loads((folder / _PROGRESS).read_bytes())
            return name, done, size
    return None


def request_cancel(folder: Path) -> None:
    _write_time(folder / _CANCEL)


def clear_cancel(folder: Path) -> None:
    with contextlib.suppress(OSError):
        (folder / _CANCEL).unlink()


def _write_time(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.write_text(str(time.time()))


def _time_in(file: Path) -> float:
    with contextlib.suppress(OSError, ValueError):
        return float(file.read_text())
    return -math.inf
