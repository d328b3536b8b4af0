"""A worker process's life: take over the pipes, accept the limits, answer jobs until the parent goes."""

import contextlib
import gc
import marshal
import os
import signal
import sys
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from typing import IO

from viewer import heartbeat
from viewer.errors import ViewerError, is_disk_full, no_room
from viewer.workers import pipe
from viewer.workers.comparing import ComparisonSession
from viewer.workers.deferred import import_onnx
from viewer.workers.jobs import JOBS
from viewer.workers.session import Session

_HEARTBEAT_SECONDS = 0.05


def main(memory_limit: int, lifeline: int) -> None:
    requests, replies = _take_pipes()
    waiting: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    _limit_memory(memory_limit)
    _die_with_parent(lifeline)
    _report_heartbeat(replies)
    with contextlib.suppress(Exception):  # The first job meets the same failure, and reports it.
        import_onnx()

    session: Session | None = None
    while True:
        path, confine, old, job, arguments = marshal.loads(waiting.get())
        if session is not None and not _is_current(session, path, confine, old):
            session = None
            gc.unfreeze()
            gc.collect()
        if session is None:
            session = Session(Path(path), confine)
            session = ComparisonSession(Session(Path(old[0]), old[1]), session) if old else session
        pipe.send(replies, *_run(session, job, arguments))


def _is_current(session: Session, path: str, confine: bool, old: tuple[str, bool] | None) -> bool:
    if isinstance(session, ComparisonSession) and old:
        return session.old.is_current(Path(old[0]), old[1]) and session.new.is_current(Path(path), confine)
    return not isinstance(session, ComparisonSession) and not old and session.is_current(Path(path), confine)


def _run(session: Session, job: str, arguments: tuple[object, ...]) -> tuple[int, bytes]:
    # Building a model makes many objects and little garbage: the collector would only slow it down.
    parts_before = session.parts_built
    gc.disable()
    try:
        if isinstance(session, ComparisonSession):
            return pipe.RESULT, session.run(job, *arguments)
        return pipe.RESULT, JOBS[job](session, *arguments)
    except ViewerError as error:
        is_full = error.__context__ is not None and is_disk_full(error.__context__)
        failure = "disk_full" if is_full else error.code, error.message
    except MemoryError:
        failure = "out_of_memory", ""
    except Exception as error:
        if is_disk_full(error):
            return pipe.FAILURE, marshal.dumps(no_room().args)
        import traceback

        traceback.print_exc()
        failure = (
            "internal",
            f"A bug in viewer stopped the work on {session.path.name} ({type(error).__name__}: {error}). "
            "Run with VIEWER_DEBUG=1 to see where.",
        )
    finally:
        if session.parts_built > parts_before:
            gc.freeze()
        gc.enable()
    return pipe.FAILURE, marshal.dumps(failure)


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Moves the pipes to private descriptors, out of reach of whatever native code prints."""
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    replies.write(pipe.GREETING)
    replies.flush()
    return requests, replies


def _report_heartbeat(replies: IO[bytes]) -> None:
    due, own_thread = 0.0, threading.get_ident()

    def report() -> None:
        nonlocal due
        # Another thread could write into the middle of an answer.
        if time.monotonic() >= due and threading.get_ident() == own_thread:
            due = time.monotonic() + _HEARTBEAT_SECONDS
            pipe.send(replies, pipe.HEARTBEAT, b"")

    heartbeat.listeners.append(report)


def _listen(requests: IO[bytes], waiting: SimpleQueue[bytes]) -> None:
    try:
        while request := pipe.receive(requests):
            waiting.put(request[1])
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(0)


def _die_with_parent(lifeline: int) -> None:
    """Has Linux end this process's group when the parent's end of a pipe that carries nothing closes.

    `_listen` does the same everywhere, but cannot run while native code holds the GIL.
    """
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _limit_memory(limit: int) -> None:
    if sys.platform == "linux" and limit:
        import resource

        # Unlike the address space, this leaves out mapped files, which can be as large as a model.
        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if ceiling == resource.RLIM_INFINITY or limit < ceiling:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, ceiling))
