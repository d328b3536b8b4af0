"""A process for work that may crash or never end."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

T = TypeVar("T")


class ChildError(Exception):
    pass


class Child:
    """Started when first needed, and again after it has crashed or been stopped."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        if self._running is None:
            context = multiprocessing.get_context("spawn")
            near, far = context.Pipe()
            process = context.Process(target=_serve, args=(far,), daemon=True)
            process.start()
            far.close()
            self._running = process, near
        pipe = self._running[1]
        pipe.send((work, arguments))
        if not pipe.poll(self._seconds):
            self.stop()
            raise ChildError(f"stopped after {self._seconds:g} s")
        try:
            result: T | ChildError = pipe.recv()
        except (EOFError, ConnectionError):
            self.stop()
            raise ChildError("the process crashed") from None
        if isinstance(result, ChildError):
            raise result
        return result

    def stop(self) -> None:
        if self._running:
            self._running[0].kill()
            self._running[0].join()
            self._running = None


def _serve(pipe: Connection) -> None:
    while True:
        work, arguments = pipe.recv()
        try:
            pipe.send(work(*arguments))
        except Exception as error:
            pipe.send(ChildError(f"{type(error).__name__}: {error}"))
