"""Slows down repeated wrong tokens.

Only a refusal is ever delayed, so nobody can lock a member out. Senders are not told apart, because behind
a proxy they all have one address.
"""

import threading
import time
from collections import deque

from viewer.errors import ViewerError

_FREE_PER_MINUTE = 5
_DELAY_SECONDS = 1
_MOST_DELAYED = 2


class WrongTokens:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: deque[float] = deque(maxlen=_FREE_PER_MINUTE + 1)
        self._threads = threading.Semaphore(_MOST_DELAYED)

    def slow_down(self) -> None:
        """Count a wrong token, and wait if there were many. Raise if other requests are waiting already."""
        with self._lock:
            self._latest.append(now := time.monotonic())
            if len(self._latest) <= _FREE_PER_MINUTE or now - self._latest[0] > 60:
                return
        if not self._threads.acquire(blocking=False):
            raise ViewerError(
                "too_many_tries",
                "That is not this server's token, and many wrong tokens were sent. "
                "`viewer token` prints the right one.",
            )
        try:
            time.sleep(_DELAY_SECONDS)
        finally:
            self._threads.release()
