"""The workers of the open models."""

import marshal
import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

from viewer.settings import Settings
from viewer.workers.worker import Reply, Worker

Lane = Literal["quick", "slow", "values"]
"""A model has a process for each lane in use, so that a long job never delays a click."""

_LINGER_SECONDS: dict[Lane, float] = {"quick": float("inf"), "slow": 30, "values": 60}
"""How long an idle process keeps its memory."""

Argument = str | bytes | int | float | None | tuple["Argument", ...]


class ModelRef(NamedTuple):
    """The model that a job is about."""

    path: str
    confine: bool = False
    """Whether external data must lie within the model's folder."""
    old: tuple[str, bool] | None = None
    """The same two for the model that it is compared with."""


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._open: dict[ModelRef, dict[Lane, Worker]] = {}  # The most recently used comes last.
        self._spare: Worker | None = None
        self._retiring: list[Worker] = []
        self.run_slots = threading.Semaphore(settings.runs_at_once)

    def warm(self) -> None:
        """Starts a process ahead of need. It does its imports and goes to the next model opened."""
        with self._lock:
            self._spare = self._spare or Worker(self._settings)

    def is_open(self, target: ModelRef) -> bool:
        return target in self._open

    def submit(
        self, target: ModelRef, job: str, *arguments: Argument, lane: Lane = "quick", linger: float = 0
    ) -> Reply:
        """Queues a job of `viewer.workers.jobs.JOBS`."""
        request = marshal.dumps((*target, job, arguments))
        with self._lock:
            lanes = self._open[target] = self._open.pop(target, {})
            if lane not in lanes:
                lanes[lane], self._spare = self._spare or Worker(self._settings), None
                if lane != "quick":
                    lanes[lane].give_way()
                self._make_room()
            return lanes[lane].submit(request, linger or _LINGER_SECONDS[lane])

    def run(self, target: ModelRef, job: str, *arguments: Argument, lane: Lane = "quick") -> bytes:
        return self.submit(target, job, *arguments, lane=lane).result()

    def run_alone(self, target: ModelRef, job: str, *arguments: Argument, watch: Callable[[], None]) -> bytes:
        """Runs a job in a process of its own, which ends with it or as soon as `watch` raises."""
        with self._lock:
            worker, self._spare = self._spare or Worker(self._settings), None
            self._retiring = [*(each for each in self._retiring if not each.stopped), worker]
        try:
            worker.give_way()
            reply = worker.submit(marshal.dumps((*target, job, arguments)))
            while not reply.wait(0.1):
                watch()
            return reply.result()
        finally:
            worker.stop()

    def run_on_spare(self, job: str, *arguments: Argument) -> bytes:
        """Runs a job that is about no model."""
        with self._lock:
            self._spare = self._spare or Worker(self._settings)
            reply = self._spare.submit(marshal.dumps((*ModelRef(""), job, arguments)))
        return reply.result()

    def close(self, target: ModelRef) -> None:
        with self._lock:
            lanes = self._open.pop(target, {})
        for worker in lanes.values():
            worker.stop()

    def close_all(self) -> None:
        with self._lock:
            workers = [worker for lanes in self._open.values() for worker in lanes.values()]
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
