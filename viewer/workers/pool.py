"""The workers of the open models."""

from __future__ import annotations

import marshal
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from viewer.settings import MEGABYTE, Settings
from viewer.workers.run_queue import RunQueue
from viewer.workers.worker import Reply, Worker

if TYPE_CHECKING:
    from viewer.queries.query import Request, WorkerKind

_Response = TypeVar("_Response", bound=Mapping[str, object])

_IDLE_TIMEOUTS = {"interactive": float("inf"), "background": 30, "values": 60, "export": 10}
"""The seconds for which an idle worker of each kind keeps its memory."""
_IDLE_TIMEOUT_WITH_DRAFT = 120
"""Another edit usually follows, and a new worker would have to apply the whole list again."""
_IDLE_TIMEOUT_UNOPENED = 2
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


class ModelRef(NamedTuple):
    """The model that a request is about."""

    path: str
    confine: bool = False
    """Whether external data must lie within the model's folder."""
    old: tuple[str, bool] | None = None
    """The `path` and `confine` of the model that this one is compared with."""
    draft: str = ""
    """The path of a record of edits to apply in memory. A draft uses the workers of its original."""


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._open: dict[ModelRef, dict[WorkerKind, Worker]] = {}  # The most recently used comes last.
        self._spare: Worker | None = None
        self._retiring: list[Worker] = []
        self._for_unopened: Worker | None = None
        self.runs = RunQueue(settings.runs_at_once)

    def warm(self) -> None:
        """Start a spare process, which does its imports now and serves the next model that is opened."""
        with self._lock:
            self._spare = self._spare or Worker(self._settings)

    def is_open(self, model: ModelRef) -> bool:
        return model in self._open

    def submit(
        self,
        model: ModelRef,
        request: Request[object],
        kind: WorkerKind = "interactive",
        idle_timeout: float = 0,
    ) -> Reply:
        """Queue a request for one of the model's workers, and start that worker if needed."""
        if model.draft:
            idle_timeout = max(idle_timeout or _IDLE_TIMEOUTS[kind], _IDLE_TIMEOUT_WITH_DRAFT)
        message, model = _message(model, request), model._replace(draft="")
        with self._lock:
            by_kind = self._open[model] = self._open.pop(model, {})
            if kind not in by_kind:
                by_kind[kind], self._spare = self._spare or Worker(self._settings), None
                if kind != "interactive":
                    by_kind[kind].lower_priority()
                by_kind[kind].is_disposable = kind == "export"
                by_kind[kind].after_request = self._free_memory
                while len(self._open) > self._settings.open_models:
                    self._evict(next(iter(self._open)))
            return by_kind[kind].submit(message, idle_timeout or _IDLE_TIMEOUTS[kind])

    def run(self, model: ModelRef, request: Request[object], kind: WorkerKind = "interactive") -> bytes:
        """Run a request and return its encoded response."""
        return self.submit(model, request, kind).result()

    def run_decoded(self, model: ModelRef, request: Request[_Response]) -> _Response:
        """Run a request whose response is a plain dictionary, and decode the response."""
        import json

        response: _Response = json.loads(self.run(model, request))
        return response

    def run_alone(self, model: ModelRef, request: Request[object], *, watch: Callable[[], None]) -> bytes:
        """Run a request in a new process, which ends with the request or as soon as `watch` raises."""
        with self._lock:
            worker, self._spare = self._spare or Worker(self._settings), None
            self._retiring = [*(each for each in self._retiring if not each.stopped), worker]
        try:
            worker.lower_priority()
            worker.is_disposable = True
            reply = worker.submit(_message(model, request))
            while not reply.wait(0.1):
                watch()
            return reply.result()
        finally:
            worker.stop()

    def run_unopened(self, model: ModelRef, request: Request[object]) -> bytes:
        """Run a request without opening the model or marking it as used, so that no other is evicted.

        All models that have no interactive worker share one process, which exits when it is idle.
        """
        with self._lock:
            worker = self._open.get(model._replace(draft=""), {}).get("interactive")
            idle_timeout = _IDLE_TIMEOUTS["interactive"] if worker else _IDLE_TIMEOUT_UNOPENED
            if worker is None:
                worker = self._for_unopened = self._for_unopened or Worker(self._settings)
                worker.lower_priority()
            reply = worker.submit(_message(model, request), idle_timeout)
        return reply.result()

    def run_on_spare(self, request: Request[object]) -> bytes:
        """Run a request that is about no model."""
        with self._lock:
            self._spare = self._spare or Worker(self._settings)
            reply = self._spare.submit(_message(ModelRef(""), request))
        return reply.result()

    def close(self, model: ModelRef) -> None:
        with self._lock:
            by_kind = self._open.pop(model, {})
        for worker in by_kind.values():
            worker.stop()

    def close_all(self) -> None:
        with self._lock:
            workers = [worker for by_kind in self._open.values() for worker in by_kind.values()]
            workers += filter(None, (self._spare, self._for_unopened, *self._retiring))
            self._open, self._spare, self._for_unopened, self._retiring = {}, None, None, []
        for worker in workers:
            worker.stop()

    def _free_memory(self) -> None:
        """Evict the least recently used models until the others fit. The latest model always stays."""
        with self._lock:
            if len(self._open) < 2:
                return
            workers = {model: [*by_kind.values()] for model, by_kind in self._open.items()}
        # Measuring takes too long to hold the lock.
        sizes = {model: sum(worker.memory() for worker in each) for model, each in workers.items()}
        most = self._most_memory
        with self._lock:
            while len(self._open) > 1 and sum(sizes.get(model, 0) for model in self._open) > most:
                self._evict(next(iter(self._open)))

    @cached_property
    def _most_memory(self) -> int:
        return self._settings.open_memory_mb * MEGABYTE or _machine_memory() // 2

    def _evict(self, model: ModelRef) -> None:
        self._retiring = [worker for worker in self._retiring if not worker.stopped]
        for worker in self._open.pop(model).values():
            worker.retire()
            self._retiring.append(worker)


def _machine_memory() -> int:
    from pathlib import Path

    import psutil

    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_bytes()))
    return min(limits)


def _message(model: ModelRef, request: Request[object]) -> bytes:
    return marshal.dumps((tuple(model), request.packed()))
