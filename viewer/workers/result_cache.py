"""Caches responses in the web process, so that a repeated query needs no worker and loads no model."""

from __future__ import annotations

import marshal
import threading
from functools import cached_property
from typing import TYPE_CHECKING

from viewer.queries.query import Request
from viewer.queries.revision import Stamps, are_current
from viewer.queries.viewing import stamped
from viewer.settings import MEGABYTE
from viewer.workers.pool import ModelRef, Pool

if TYPE_CHECKING:
    from cachetools import LRUCache

_MOST_BYTES = 64 * MEGABYTE
_MOST_RESPONSES = 1000


class ResultCache:
    """Runs queries whose response depends only on the model's files and the request."""

    def __init__(self, pool: Pool, most_bytes: int = _MOST_BYTES) -> None:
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
        query, key = request.query, (model, request.packed())
        with self._lock:
            entry = self._entries.get(key)
        if entry and are_current(entry[0]):
            return entry[1]
        reply = self._pool.submit(model, stamped(request=key[1]), query.worker, query.idle_timeout)
        result: tuple[Stamps | None, bytes] = marshal.loads(reply.result())
        stamps, response = result
        if stamps and len(response) <= self._most_bytes:
            with self._lock:
                self._entries[key] = stamps, response
        return response
