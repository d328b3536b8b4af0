"""Answers the polls of open pages from file metadata, without opening or unloading any model."""

import marshal
import math
import threading
import time
from typing import NamedTuple

from viewer.queries.revision import Stamps, are_current
from viewer.queries.viewing import stamped_revision
from viewer.workers.disk_cache import DiskCache
from viewer.workers.pool import ModelRef, Pool

_MOST_MODELS = 10_000
_FIRST_RETRY_SECONDS = 5


class _Known(NamedTuple):
    stamps: Stamps
    response: bytes
    since: float
    """When these stamps were first seen."""
    expires: float


class Revisions:
    def __init__(self, pool: Pool, disk: DiskCache | None = None) -> None:
        self._pool, self._disk = pool, disk
        self._lock = threading.Lock()
        self._known: dict[ModelRef, _Known] = {}

    def of(self, model: ModelRef) -> bytes:
        """Return the response of the `revision` query.

        Files that are new or changed are read once, because only the model names its data files, and the
        response says whether it is readable.
        """
        known = self._known.get(model)
        if known and time.monotonic() < known.expires and are_current(known.stamps):
            return known.response
        stamps, is_readable, response = self._read(model)
        now = time.monotonic()
        since = known.since if known and known.stamps == stamps else now
        # A failure of a disk or a network may pass, so the read is repeated at doubling intervals.
        expires = math.inf if is_readable else now + max(now - since, _FIRST_RETRY_SECONDS)
        with self._lock:
            self._known.pop(model, None)
            if stamps:
                self._known[model] = _Known(stamps, response, since, expires)
            if len(self._known) > _MOST_MODELS:
                del self._known[next(iter(self._known))]
        return response

    def _read(self, model: ModelRef) -> tuple[Stamps, bool, bytes]:
        request = stamped_revision()
        if self._disk and (kept := self._disk.read(model, request)):
            return kept[0], True, kept[1]
        stamps, is_readable, response = marshal.loads(self._pool.run_unopened(model, request))
        if self._disk and stamps and is_readable:
            self._disk.write(model, request, stamps, response)
        return stamps, is_readable, response
