"""The workers of the open models."""

from __future__ import annotations

import marshal
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from viewer.settings import Settings
from viewer.workers.worker import Reply, Worker

if TYPE_CHECKING:
    from viewer.queries.query import Request, WorkerKind

_Response = TypeVar("_Response", bound=Mapping[str, object])

_IDLE_TIMEOUTS = {"interactive": float("inf"), "background": 30, "values": 60}
"""The seconds for which an idle worker of each kind keeps its memory."""
_IDLE_TIMEOUT_WITH_DRAFT = 120
"""Another edit usually follows, and a new worker would have to apply the whole list again."""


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
        self.run_slots = threading.Semaphore(settings.runs_at_once)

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
                self._make_room()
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
            reply = worker.submit(_message(model, request))
            while not reply.wait(0.1):
                watch()
            return reply.result()
        finally:
            worker.stop()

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
            workers += filter(None, (self._spare, *self._retiring))
            self._open, self._spare, self._retiring = {}, None, []
        for worker in workers:
            worker.stop()

    def _make_room(self) -> None:
        self._retiring = [worker for worker in self._retiring if not worker.stopped]
        while len(self._open) > self._settings.open_models:
            for worker in self._open.pop(next(iter(self._open))).values():
                worker.retire()
                self._retiring.append(worker)


def _message(model: ModelRef, request: Request[object]) -> bytes:
    return marshal.dumps((tuple(model), request.packed()))
