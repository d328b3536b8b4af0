"""A queue of requests for one process. The process is replaced when it dies."""

import marshal
import math
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE, Settings
from viewer.supervisor.child import RESULT
from viewer.supervisor.parent import Supervisor
from viewer.workers.client import client_has_gone

_ENVIRONMENT = {
    # Starting a BLAS thread for each core takes longer than reading most models.
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
_LEAST_GRACE_SECONDS = 1
_MEASURE_AFTER_SECONDS = 0.05
"""A process's memory is measured again after this much work."""


class WorkerProcess(Supervisor):
    """One process, whose failures become errors for the user."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        super().__init__(
            "viewer.workers.child",
            environment=_ENVIRONMENT | settings.limits_as_environment(),
            memory_limit=settings.worker_memory_mb * MEGABYTE,
            own_group=True,
        )

    def ask(self, request: bytes, while_waiting: Callable[[], None] | None = None) -> bytes:
        """Run one query. The process is killed if it crashes or exceeds a limit, but not on an error."""
        self.send(request)
        try:
            kind, body = self.receive(self._settings.worker_seconds, while_waiting)
            if kind == RESULT:
                return body
            code, message = marshal.loads(body)
            if code != "out_of_memory":
                raise ViewerError(code, message)
            raise MemoryError
        except MemoryError:
            error = ViewerError(
                "out_of_memory",
                f"Work on this model needed more than {self._settings.worker_memory_mb:,} MB of memory "
                "and was stopped. Set VIEWER_WORKER_MEMORY_MB higher to allow more.",
            )
        except TimeoutError:
            error = ViewerError(
                "timed_out",
                f"Work on this model took more than {self._settings.worker_seconds:g} s without progress "
                "and was stopped. Set VIEWER_WORKER_SECONDS higher to allow more time.",
            )
        except EOFError:
            error = ViewerError(
                "worker_died",
                "The process working on this model crashed or was killed, perhaps for lack of memory. "
                "Try again; if it repeats, run with VIEWER_DEBUG=1 to see its output.",
            )
        self.kill()
        raise error


class Reply:
    """The future response to a request."""

    def __init__(self) -> None:
        self._done = threading.Event()
        self._outcome: bytes | ViewerError = b""
        self._taken = threading.Lock()
        self.abandoned_at = math.inf
        """When the client was found to have gone."""

    def take(self) -> bool:
        """Claim the request, to run it or to cancel it. Only the first caller succeeds."""
        return self._taken.acquire(blocking=False)

    def cancel_if_abandoned(self) -> None:
        """Cancel a queued request if this thread's client has gone. A running one is left to its worker."""
        if self.abandoned_at == math.inf and client_has_gone():
            self.abandoned_at = time.monotonic()
            if self.take():
                self.settle(_cancelled())

    def settle(self, outcome: bytes | ViewerError) -> None:
        self._outcome = outcome
        self._done.set()

    def wait(self, seconds: float) -> bool:
        if not self._done.wait(seconds):
            self.cancel_if_abandoned()
        return self._done.is_set()

    def result(self) -> bytes:
        while not self.wait(0.2):  # On Windows, Ctrl+C does not interrupt an endless wait.
            pass
        if isinstance(self._outcome, ViewerError):
            raise self._outcome
        return self._outcome


_Waiting = tuple[bytes, Reply, float]


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.after_request: Callable[[], None] = lambda: None
        self.is_disposable = False
        """Whether abandoned work is stopped at once, though the model must then be loaded again."""
        self._load_seconds = 0.0  # The duration of the process's first request.
        self._memory, self._unmeasured_seconds = 0, math.inf
        self._settings = settings
        self._process = WorkerProcess(settings)
        self._replacing = threading.Lock()
        self.stopped = False
        self._has_low_priority = False
        self._queue: SimpleQueue[_Waiting | None] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, request: bytes, idle_timeout: float = math.inf) -> Reply:
        """Queue a request.

        The process exits after `idle_timeout` idle seconds, and a later request starts another.
        """
        reply = Reply()
        reply.cancel_if_abandoned()
        self._queue.put((request, reply, idle_timeout))
        return reply

    def memory(self) -> int:
        """Return the bytes that the process holds, as measured after its latest work."""
        if self._unmeasured_seconds > _MEASURE_AFTER_SECONDS:
            self._unmeasured_seconds = 0
            self._memory = self._process.memory(descendants=False) if self._process.alive else 0
        return self._memory

    def lower_priority(self) -> None:
        """Lower the priority of this process and of those that replace it."""
        with self._replacing:
            self._has_low_priority = True
            if self._process.alive:
                self._process.lower_priority()

    def retire(self) -> None:
        """End the process once the queued requests are answered."""
        self._queue.put(None)

    def stop(self) -> None:
        """End the process now. Queued requests fail."""
        with self._replacing:
            self.stopped = True
            self._process.kill()
        self.retire()

    def _work(self) -> None:
        needed_until = 0.0
        while waiting := self._next(needed_until):
            if waiting[1].take():
                self._answer(*waiting[:2])
                self.after_request()
            needed_until = max(needed_until, time.monotonic() + waiting[2])
            del waiting  # An idle worker must not keep a large response in memory.
        self.stop()

    def _next(self, needed_until: float) -> _Waiting | None:
        if 0 < needed_until < math.inf:
            try:
                return self._queue.get(timeout=max(needed_until - time.monotonic(), 0))
            except Empty:
                with self._replacing:
                    self._process.kill()
                self._memory = 0
        return self._queue.get()

    def _answer(self, request: bytes, reply: Reply) -> None:
        started = time.monotonic()
        try:
            reply.settle(self._living_process().ask(request, lambda: self._stop_if_abandoned(reply, started)))
        except ViewerError as error:
            reply.settle(self._closed() if self.stopped else error)
        except OSError as error:
            reply.settle(ViewerError("worker_died", f"No worker process could be started: {error}."))
        seconds = time.monotonic() - started
        self._load_seconds = self._load_seconds or seconds
        self._unmeasured_seconds += seconds if self._process.alive else math.inf

    def _stop_if_abandoned(self, reply: Reply, started: float) -> None:
        """Kill the process once abandoned work has taken as long as loading the model again would."""
        load_seconds = self._load_seconds or reply.abandoned_at - started
        grace = 0 if self.is_disposable else max(load_seconds, _LEAST_GRACE_SECONDS)
        if time.monotonic() > reply.abandoned_at + grace:
            with self._replacing:
                self._process.kill()
            raise _cancelled()

    def _living_process(self) -> WorkerProcess:
        with self._replacing:
            if self.stopped:
                raise self._closed()
            if not self._process.alive:
                self._process.kill()
                self._process, self._load_seconds = WorkerProcess(self._settings), 0
                if self._has_low_priority:
                    self._process.lower_priority()
            return self._process

    @staticmethod
    def _closed() -> ViewerError:
        return ViewerError("closed", "The model was closed before this request finished. Open it again.")


def _cancelled() -> ViewerError:
    return ViewerError("cancelled", "The request was cancelled, because its client closed the connection.")
