"""One worker process, seen from its parent: start it, ask it, hold it to its limits."""

import contextlib
import marshal
import os
import signal
import subprocess
import sys
import threading
import time
from queue import Empty, SimpleQueue

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE, Settings
from viewer.workers import pipe

KERNEL_LIMITS_MEMORY = sys.platform == "linux"
"""Elsewhere the parent measures a busy worker."""

_WATCH_SECONDS = 0.25
_NICER_BY = 10
# Not pathlib: importing it would delay the worker's start.
_PACKAGE_HOME = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))  # noqa: PTH120
_BOOT = (
    "import gc, sys; gc.disable(); sys.argv[1] in sys.path or sys.path.insert(0, sys.argv[1]); "
    "from viewer.workers.child import main; main(*map(int, sys.argv[2:]))"
)
_ENVIRONMENT = {
    # Starting a BLAS thread for each core takes longer than reading most models.
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


class WorkerProcess:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        memory = settings.worker_memory_mb * MEGABYTE if KERNEL_LIMITS_MEMORY else 0
        lifeline, our_end = os.pipe()
        self._lifeline = os.fdopen(our_end, "wb")
        try:
            self._child = subprocess.Popen(
                # -P: a file named onnx.py in the user's folder is not ours to run.
                [sys.executable, "-P", "-c", _BOOT, _PACKAGE_HOME, str(memory), str(lifeline)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("VIEWER_DEBUG") else subprocess.DEVNULL,
                env=os.environ | _ENVIRONMENT | settings.limits_as_environment(),
                pass_fds=[lifeline] if sys.platform == "linux" else [],
                # Out of Ctrl+C's reach. Not a session: Linux weighs niceness only within one.
                process_group=0,
            )
        finally:
            os.close(lifeline)
        self._replies: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def give_way(self) -> None:
        """Lowers its priority for good, so that clicks come first when the cores are all busy."""
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICER_BY
                os.setpriority(os.PRIO_PROCESS, self._child.pid, niceness)

    def ask(self, request: bytes) -> bytes:
        """Runs one job. After a failure that is not the job's own answer, the process is gone."""
        assert self._child.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # Its death arrives as the reply.
            pipe.send(self._child.stdin, pipe.REQUEST, request)
        try:
            kind, body = self._await_reply()
        except ViewerError:
            self.kill()
            raise
        if kind == pipe.RESULT:
            return body
        code, message = marshal.loads(body)
        if code == "out_of_memory":
            self.kill()
            raise self._out_of_memory()
        raise ViewerError(code, message)

    def kill(self) -> None:
        assert self._child.stdin is not None
        if sys.platform != "win32" and self._child.returncode is None:  # Later its id may be another's.
            with contextlib.suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)  # With what it started, such as a runtime.
        self._child.kill()
        self._child.wait()
        self._lifeline.close()
        with contextlib.suppress(OSError):
            self._child.stdin.close()

    def _listen(self) -> None:
        assert self._child.stdout is not None
        try:
            with self._child.stdout as replies:
                if any(line.endswith(pipe.GREETING) for line in replies):
                    while reply := pipe.receive(replies):
                        self._replies.put(reply)
        finally:
            self._replies.put(None)

    def _await_reply(self) -> tuple[int, bytes]:
        seconds = self._settings.worker_seconds
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            try:
                reply = self._replies.get(timeout=min(left, _WATCH_SECONDS))
            except Empty:
                if not KERNEL_LIMITS_MEMORY and self._memory() > self._settings.worker_memory_mb * MEGABYTE:
                    raise self._out_of_memory() from None
                continue
            if reply is None:
                raise ViewerError(
                    "worker_died",
                    "The process working on this model crashed or was killed, perhaps for lack of memory. "
                    "Try again; if it repeats, run with VIEWER_DEBUG=1 to see its output.",
                )
            if reply[0] != pipe.HEARTBEAT:
                return reply
            deadline = time.monotonic() + seconds
        raise ViewerError(
            "timed_out",
            f"Work on this model took more than {seconds:g} s without headway and was stopped. "
            "Set VIEWER_WORKER_SECONDS higher to allow more time.",
        )

    def _memory(self) -> int:
        import psutil

        try:
            child = psutil.Process(self._child.pid)
            # On Windows a virtual environment's python.exe only launches the real one.
            return sum(each.memory_info().rss for each in (child, *child.children(recursive=True)))
        except psutil.Error:
            return 0

    def _out_of_memory(self) -> ViewerError:
        return ViewerError(
            "out_of_memory",
            f"Work on this model needed more than {self._settings.worker_memory_mb:,} MB of memory "
            "and was stopped. Set VIEWER_WORKER_MEMORY_MB higher to allow more.",
        )
