"""Limits the uploads in progress. Each holds a thread, and reads must always find one."""

import math
import socket
import threading
import time
from contextlib import suppress

from flask import g, request

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE
from viewer.web.connection import client_socket, is_own_server

STALLED_SECONDS = 10
_AT_ONCE = 32
_AT_ONCE_UNDER_WSGI = 8  # Half of the threads that the manual gives gunicorn.


class _Body:
    """The request's input stream, which notes for how long it has been waiting for the client."""

    def __init__(self) -> None:
        self._stream, self._connection = request.environ["wsgi.input"], client_socket()
        self.waiting_since = math.inf

    def read(self, size: int) -> bytes:
        self.waiting_since = time.monotonic()
        try:
            return bytes(self._stream.read(size))
        finally:
            self.waiting_since = math.inf

    def drop_if_stalled(self) -> bool:
        if self._connection is None or time.monotonic() - self.waiting_since < STALLED_SECONDS:
            return False
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        return True


class UploadSlots:
    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._lock = threading.Lock()
        self._bodies: set[_Body] = set()

    def take(self) -> None:
        """Admit an upload, if need be in place of a stalled one. This runs before every request."""
        if request.endpoint is None or not is_upload():
            return
        most = self._at_once or (_AT_ONCE if is_own_server() else _AT_ONCE_UNDER_WSGI)
        with self._lock:
            if len(self._bodies) >= most:
                slowest = min(self._bodies, key=lambda body: body.waiting_since)
                if not slowest.drop_if_stalled():
                    raise ViewerError(
                        "busy",
                        "The server is receiving as many uploads as it allows. "
                        "Try again in a moment, or raise VIEWER_UPLOADS_AT_ONCE.",
                    )
                self._bodies.remove(slowest)
            g.upload = request.environ["wsgi.input"] = _Body()
            self._bodies.add(g.upload)

    def release(self, _: BaseException | None) -> None:
        with self._lock:
            self._bodies.discard(g.get("upload"))


def is_upload() -> bool:
    """Return whether the request has files, or a body that is large or of unknown length."""
    return (
        request.mimetype == "multipart/form-data"
        or (request.content_length or 0) > MEGABYTE
        or "Transfer-Encoding" in request.headers
    )
