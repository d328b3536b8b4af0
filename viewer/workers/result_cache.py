"""Caches responses in the web process, so that a repeated query needs no worker and loads no model."""

from __future__ import annotations

import marshal
import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from viewer.queries.query import Request
from viewer.queries.revision import Stamps, are_current
from viewer.queries.viewing import stamped
from viewer.settings import MEGABYTE
from viewer.workers.pool import ModelRef, Pool

if TYPE_CHECKING:
    from cachetools import LRUCache

    from viewer.workers.disk_cache import DiskCache

_MOST_BYTES = 64 * MEGABYTE
_MOST_RESPONSES = 1000


class ResultCache:
    """Runs queries whose response depends only on the model's files and the request."""

    def __init__(self, pool: Pool, most_bytes: int = _MOST_BYTES, disk: DiskCache | None = None) -> None:
        self._disk = disk
        self._drawn: set[int] = set()
        """The hashes of the requests that `first_scene` has answered."""
        self._pool = pool
        self._most_bytes = most_bytes
        self._lock = threading.Lock()

    @cached_property
    def _entries(self) -> LRUCache[object, tuple[Stamps, bytes]]:
        from cachetools import LRUCache  # This process needs it only after the first picture.

        # Each entry counts as at least this large, which also limits the number of entries.
        smallest = self._most_bytes // _MOST_RESPONSES
        return LRUCache(self._most_bytes, getsizeof=lambda entry: max(len(entry[1]), smallest))

    def run(self, model: ModelRef, request: Request[object]) -> bytes:
        """Return the cached response while the files behind it are unchanged, or else compute a new one."""
        key = model, request.packed()
        with self._lock:
            entry = self._entries.get(key)
        if entry and are_current(entry[0]):
            return entry[1]
        stamps, response = self._compute(model, request)
        if stamps and len(response) <= self._most_bytes:
            with self._lock:
                self._entries[key] = stamps, response
        return response

    def first_scene(self, model: ModelRef, request: Request[object]) -> tuple[bytes, Callable[[], None]]:
        """Return a Scene without shape overrides, and a function that saves it once it has been sent.

        A repeated request is not answered from disk, because the worker may have better shapes by then.
        """
        key = hash((model, request.packed()))
        if len(self._drawn) >= _MOST_RESPONSES:
            self._drawn.clear()
        is_new = key not in self._drawn
        self._drawn.add(key)
        if self._disk and is_new and (entry := self._disk.read(model, request)):
            return entry[1], lambda: None
        stamps, response = self._compute(model, request)
        if self._disk and stamps:
            return response, partial(self._disk.write, model, request, stamps, response)
        return response, lambda: None

    def _compute(self, model: ModelRef, request: Request[object]) -> tuple[Stamps | None, bytes]:
        query = request.query
        reply = self._pool.submit(model, stamped(request=request.packed()), query.worker, query.idle_timeout)
        result: tuple[Stamps | None, bytes] = marshal.loads(reply.result())
        return result
