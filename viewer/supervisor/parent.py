"""Starts a child process, sends it requests, and enforces its limits on time and memory."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from viewer.supervisor.child import GREETING, HEARTBEAT, REQUEST, read_message, write_message

KERNEL_LIMITS_MEMORY = sys.platform == "linux"
"""On other systems the parent measures the memory of a busy child."""

_POLL_SECONDS = 0.25
_NICER_BY = 10
_KILLED = -9  # The exit status of a process that the system ended for lack of memory.
# Importing pathlib would delay the worker's start.
_PACKAGE_HOME = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))  # noqa: PTH120
_BOOT = (
    "import gc, sys; gc.disable(); sys.argv[1] in sys.path or sys.path.insert(0, sys.argv[1]); "
    "from viewer.supervisor.child import main; main(*sys.argv[2:])"
)


class Supervisor:
    """One child process, which runs `serve(channel, *arguments)` of the named module.

    With `own_group`, Ctrl+C does not reach the child, and `kill` also ends the processes that it started.
    `memory_limit` is in bytes. With 0, the child has the limit of its parent.
    """

    def __init__(
        self,
        module: str,
        *arguments: str,
        environment: dict[str, str] | None = None,
        memory_limit: int = 0,
        own_group: bool = False,
    ) -> None:
        self._memory_limit, self._own_group = memory_limit, own_group
        child_end, our_end = os.pipe()
        self._parent_pipe = os.fdopen(our_end, "wb")
        settings = module, str(memory_limit if KERNEL_LIMITS_MEMORY else 0), str(child_end)
        try:
            self._child = subprocess.Popen(
                # Without -P, a file named onnx.py in the user's folder would be imported.
                [sys.executable, "-P", "-c", _BOOT, _PACKAGE_HOME, *settings, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("VIEWER_DEBUG") else subprocess.DEVNULL,
                env=os.environ | (environment or {}),
                pass_fds=[child_end] if sys.platform == "linux" else [],
                # A new session would not do: Linux compares priorities only within one session.
                process_group=0 if own_group else None,
            )
        except OSError:
            self._parent_pipe.close()
            raise
        finally:
            os.close(child_end)
        self._replies: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def lower_priority(self) -> None:
        """Lowers the child's priority permanently, so that clicks come first when all cores are busy."""
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICER_BY
                os.setpriority(os.PRIO_PROCESS, self._child.pid, niceness)

    def send(self, request: bytes) -> None:
        assert self._child.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # If the child has died, `receive` reports it.
            write_message(self._child.stdin, REQUEST, request)

    def receive(self, seconds: float, while_waiting: Callable[[], None] | None = None) -> tuple[int, bytes]:
        """Returns the kind and body of the next reply. Each heartbeat from the child restarts the time limit.

        Raises TimeoutError, MemoryError, or EOFError if the child has died. The caller must then call `kill`.
        """
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            try:
                reply = self._replies.get(timeout=min(left, _POLL_SECONDS))
            except Empty:
                if self._memory_limit and not KERNEL_LIMITS_MEMORY and self.memory() > self._memory_limit:
                    raise MemoryError from None
                if while_waiting:
                    while_waiting()
                continue
            if reply is None:
                raise EOFError
            if reply[0] != HEARTBEAT:
                return reply
            deadline = time.monotonic() + seconds
            if while_waiting:
                while_waiting()
        raise TimeoutError

    def was_killed(self) -> bool:
        """Tells whether a child that has died was killed, as the system does when memory runs out."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        return self._child.returncode == _KILLED

    def kill(self) -> None:
        assert self._child.stdin is not None
        # Once the exit status has been read, the id may belong to another process.
        if sys.platform != "win32" and self._own_group and self._child.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()
        self._child.wait()
        self._parent_pipe.close()
        with contextlib.suppress(OSError):
            self._child.stdin.close()

    def _listen(self) -> None:
        assert self._child.stdout is not None
        try:
            with self._child.stdout as replies:
                if any(line.endswith(GREETING) for line in replies):
                    while reply := read_message(replies):
                        self._replies.put(reply)
        finally:
            self._replies.put(None)

    def memory(self, *, descendants: bool = True) -> int:
        """Returns the child's resident bytes. Finding its descendants takes a look at every process."""
        import psutil

        try:
            child = psutil.Process(self._child.pid)
            # On Windows a virtual environment's python.exe only launches the real one.
            others = child.children(recursive=True) if descendants or sys.platform == "win32" else []
            return sum(each.memory_info().rss for each in (child, *others))
        except psutil.Error:
            return 0
