"""Stores tables of responses as compressed chunks, so that the page unpacks only what it needs.

The modules in `static/js/standalone/` read them. Chunks are Base64, which can never end a script element.
"""

from __future__ import annotations

import zlib
from base64 import b64encode
from collections import defaultdict

import msgspec

from viewer.heartbeat import send_heartbeat

_CHUNK_BYTES = 1 << 20


class ChunkStore:
    def __init__(self) -> None:
        self._chunks: dict[str, str] = {}
        self._keys: dict[str, list[list[object]]] = defaultdict(lambda: [[]])
        self._waiting: dict[str, bytearray] = defaultdict(bytearray)

    def put(self, name: str, content: bytes) -> None:
        send_heartbeat()
        self._chunks[name] = b64encode(zlib.compress(content)).decode()

    def add(self, table: str, key: object, answer: object) -> None:
        """Add a row to a table. Similar rows compress well when they are added one after the other."""
        self._keys[table][-1].append(key)
        self._waiting[table] += msgspec.json.encode(answer) + b"\n"
        if len(self._waiting[table]) >= _CHUNK_BYTES:
            self._close_chunk(table)

    def finish(self) -> dict[str, str]:
        """Return all chunks.

        `TABLE` lists the keys of each chunk, and `TABLE-N` has a line of JSON for each key.
        """
        for table in list(self._waiting):
            self._close_chunk(table)
        for table, keys in self._keys.items():
            self.put(table, msgspec.json.encode(keys))
        return self._chunks

    def _close_chunk(self, table: str) -> None:
        self.put(f"{table}-{len(self._keys[table]) - 1}", bytes(self._waiting.pop(table)))
        self._keys[table].append([])
