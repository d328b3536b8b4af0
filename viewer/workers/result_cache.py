"""The slow lane's latest answers, so that a second reader of a model costs no process and no analysis."""

import threading

from viewer.settings import MEGABYTE
from viewer.workers.pool import Argument, ModelRef, Pool

_MOST_BYTES = 64 * MEGABYTE
_MOST_ANSWERS = 1000


class ResultCache:
    """For jobs whose answer follows from the model's files and the arguments alone."""

    def __init__(self, pool: Pool, most_bytes: int = _MOST_BYTES) -> None:
        self._pool = pool
        self._most_bytes = most_bytes
        self._lock = threading.Lock()
        self._kept: dict[object, bytes] = {}  # The most recently used comes last.

    def run(self, target: ModelRef, job: str, *arguments: Argument, linger: float = 0) -> bytes:
        revision = self._pool.run(target, "revision")
        key = target, revision, job, arguments
        with self._lock:
            if key in self._kept:
                self._kept[key] = self._kept.pop(key)
                return self._kept[key]
        answer = self._pool.submit(target, job, *arguments, lane="slow", linger=linger).result()
        if len(answer) <= self._most_bytes and self._pool.run(target, "revision") == revision:
            self._keep(key, answer)
        return answer

    def _keep(self, key: object, answer: bytes) -> None:
        with self._lock:
            self._kept[key] = answer
            while len(self._kept) > _MOST_ANSWERS or sum(map(len, self._kept.values())) > self._most_bytes:
                del self._kept[next(iter(self._kept))]
