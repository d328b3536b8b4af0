"""The entry point of a supervised process, and the format of the messages on its pipes."""

import contextlib
import os
import signal
import struct
import sys
import threading
import time
from importlib import import_module
from queue import SimpleQueue
from typing import IO

GREETING = b"viewer child ready\n"
"""The parent ignores earlier output, which comes from the interpreter's start or from imports."""

REQUEST, RESULT, FAILURE, HEARTBEAT = range(4)

_HEADER = struct.Struct("<BQ")  # The kind of message, and the length of its body.
_HEARTBEAT_SECONDS = 0.05


def write_message(pipe: IO[bytes], kind: int, body: bytes) -> None:
    pipe.write(_HEADER.pack(kind, len(body)))
    pipe.write(body)
    pipe.flush()


def read_message(pipe: IO[bytes]) -> tuple[int, bytes] | None:
    """Returns the kind and body of the next message, or None when the other process has ended."""
    header = pipe.read(_HEADER.size)
    if len(header) < _HEADER.size:
        return None
    kind, length = _HEADER.unpack(header)
    body = pipe.read(length)
    return (kind, body) if len(body) == length else None


def main(module: str, memory_limit: str, parent_pipe: str, *arguments: str) -> None:
    """Calls the module's `serve(channel, *arguments)`, which must turn the garbage collector on again."""
    serve = import_module(module).serve
    channel = Channel()
    _limit_memory(int(memory_limit))
    _die_with_parent(int(parent_pipe))
    serve(channel, *arguments)


class Channel:
    """The child's connection to its parent. The process ends when the parent closes the connection."""

    def __init__(self) -> None:
        # The pipes move to private descriptors. Native code prints to descriptor 1, and on Windows a DLL
        # such as NumPy's cannot load while a thread waits on descriptor 0.
        sys.stdout.flush()
        requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._replies.write(GREETING)
        self._replies.flush()
        self._requests: SimpleQueue[bytes] = SimpleQueue()
        self._next_heartbeat, self._thread = 0.0, threading.get_ident()
        threading.Thread(target=self._listen, args=(requests,), daemon=True).start()

    def receive(self) -> bytes:
        return self._requests.get()

    def send(self, kind: int, body: bytes) -> None:
        write_message(self._replies, kind, body)

    def send_heartbeat(self) -> None:
        """Restarts the parent's time limit for the current request."""
        # Another thread could write into the middle of a reply.
        if time.monotonic() >= self._next_heartbeat and threading.get_ident() == self._thread:
            self._next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
            self.send(HEARTBEAT, b"")

    def _listen(self, requests: IO[bytes]) -> None:
        try:
            while request := read_message(requests):
                self._requests.put(request[1])
        finally:
            if sys.platform != "win32":
                with contextlib.suppress(OSError):  # It fails if this process leads no group.
                    os.killpg(os.getpid(), signal.SIGKILL)
            os._exit(0)


def _die_with_parent(parent_pipe: int) -> None:
    """Asks Linux to end this process, and the group that it leads, when the parent closes an unused pipe.

    `Channel._listen` does this on every system, but cannot run while native code holds the GIL.
    """
    if sys.platform == "linux":
        import fcntl

        pid = os.getpid()
        fcntl.fcntl(parent_pipe, fcntl.F_SETOWN, -pid if os.getpgrp() == pid else pid)
        fcntl.fcntl(parent_pipe, fcntl.F_SETFL, os.O_ASYNC)


def _limit_memory(limit: int) -> None:
    if sys.platform == "linux" and limit:
        import resource

        # Unlike a limit on the address space, this leaves out mapped files, which can be as large as a model.
        _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        if hard_limit == resource.RLIM_INFINITY or limit < hard_limit:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard_limit))
