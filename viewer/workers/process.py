"""Runs jobs in one worker process, and turns its failures into errors for the user."""

import marshal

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
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        super().__init__(
            "viewer.workers.child",
            environment=_ENVIRONMENT | settings.limits_as_environment(),
            memory_limit=settings.worker_memory_mb * MEGABYTE,
            own_group=True,
        )

    def ask(self, request: bytes) -> bytes:
        """Runs one job. The process is killed if it crashes or exceeds a limit, but not if the job fails."""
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
