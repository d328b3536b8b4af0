"""A queue of requests for one process. The process is replaced when it dies."""

import marshal
import math
import threading
import time
from queue import Empty, SimpleQueue

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE, Settings
from viewer.supervisor.child import RESULT
from viewer.supervisor.parent import Supervisor

_ENVIRONMENT = {
    # Starting a BLAS thread for each core takes longer than reading most models.
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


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

    def ask(self, request: bytes) -> bytes:
        """Run one query. The process is killed if it crashes or exceeds a limit, but not on an error."""
        self.send(request)
        try:
            kind, body = self.receive(self._settings.worker_seconds)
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

    def settle(self, outcome: bytes | ViewerError) -> None:
        self._outcome = outcome
        self._done.set()

    def wait(self, seconds: float) -> bool:
        return self._done.wait(seconds)

    def result(self) -> bytes:
        while not self.wait(0.2):  # On Windows, Ctrl+C does not interrupt an endless wait.
            pass
        if isinstance(self._outcome, ViewerError):
            raise self._outcome
        return self._outcome


_Waiting = tuple[bytes, Reply, float]


class Worker:
    def __init__(self, settings: Settings) -> None:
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
        self._queue.put((request, reply, idle_timeout))
        return reply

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
            self._answer(*waiting[:2])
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
        return self._queue.get()

    def _answer(self, request: bytes, reply: Reply) -> None:
        try:
            reply.settle(self._living_process().ask(request))
        except ViewerError as error:
            reply.settle(self._closed() if self.stopped else error)
        except OSError as error:
            reply.settle(ViewerError("worker_died", f"No worker process could be started: {error}."))

    def _living_process(self) -> WorkerProcess:
        with self._replacing:
            if self.stopped:
                raise self._closed()
            if not self._process.alive:
                self._process.kill()
                self._process = WorkerProcess(self._settings)
                if self._has_low_priority:
                    self._process.lower_priority()
            return self._process

    @staticmethod
    def _closed() -> ViewerError:
        return ViewerError("closed", "The model was closed before this request finished. Open it again.")
