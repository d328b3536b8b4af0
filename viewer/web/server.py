"""Runs the app under Cheroot, which streams a request's body as it arrives."""

import logging
import os
import socket
import threading
from contextlib import suppress
from typing import Any

from cheroot import wsgi
from cheroot.server import HTTPConnection, HTTPRequest
from flask import Flask

_THREADS = 24
_MOST_THREADS = 200
"""A request that waits for a long query holds a thread.

More threads are started, so that a click still gets one.
"""
_IDLE_SECONDS = 120
_LINGER_SECONDS = 5
_lingering = threading.Semaphore(128)


class _Request(HTTPRequest):
    def send_headers(self) -> None:
        """Close the connection if the body is unread. Cheroot would wait for the rest in this thread."""
        body: Any = self.rfile
        if not body.closed if self.chunked_read else body.remaining:
            self.close_connection = True
            self.conn.linger = int(self.status[:3]) != 413 and _lingering.acquire(blocking=False)
        super().send_headers()


class _Connection(HTTPConnection):
    RequestHandlerClass = _Request

    def close(self) -> None:
        super().close()
        if self.linger:
            threading.Thread(target=self._discard_body, daemon=True).start()

    def _discard_body(self) -> None:
        """A browser shows no response until its upload has ended, so read on for as long as it sends."""
        with suppress(OSError), self.socket:
            self.socket.shutdown(socket.SHUT_WR)
            self.socket.settimeout(_LINGER_SECONDS)
            while self.socket.recv(1 << 17):
                pass
        _lingering.release()


class _Gateway(wsgi.Gateway_10):
    def get_environ(self) -> Any:
        """Add the socket, and the address of our end, which is needed to look up who owns the other end."""
        environ = super().get_environ()  # type: ignore[no-untyped-call]
        connection = self.req.conn.socket
        return environ | {"viewer.socket": connection, "viewer.local_address": connection.getsockname()[:2]}


class _Server(wsgi.Server):
    """A server on a socket that already listens, so that no early connection is refused."""

    ConnectionClass = _Connection
    keep_alive_conn_limit = 200
    max_request_header_size = 1 << 20

    def __init__(self, app: Flask, listener: socket.socket) -> None:
        super().__init__(
            listener.getsockname()[:2],
            app,
            numthreads=_THREADS,
            max=_MOST_THREADS,
            server_name="viewer",
            request_queue_size=128,
            timeout=_IDLE_SECONDS,
        )
        self.gateway = _Gateway
        self._listener = listener

    def prepare(self) -> None:
        # Cheroot takes any LISTEN_PID, even a parent's, as systemd's order to serve on descriptor 3.
        inherited = os.environ.pop("LISTEN_PID", None)
        try:
            super().prepare()
        finally:
            if inherited is not None:
                os.environ["LISTEN_PID"] = inherited

    def bind(self, family: int, type: int, proto: int = 0) -> socket.socket:
        self.socket = self._listener
        return self._listener

    def process_conn(self, conn: HTTPConnection) -> None:
        if self.requests.idle <= self.requests.qsize + 1:
            self.requests.grow(1)
        super().process_conn(conn)

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        if level >= logging.ERROR:  # Lower levels only report clients that disconnected.
            super().error_log(msg, level, traceback)


def serve_in_background(app: Flask, listener: socket.socket) -> threading.Thread:
    thread = threading.Thread(target=_Server(app, listener).start, daemon=True)
    thread.start()
    return thread
