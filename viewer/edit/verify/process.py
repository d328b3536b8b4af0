"""Asks the child process, so that a crash or a hang in native code is an answer like any other."""

from __future__ import annotations

import contextlib
import os
import pickle
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Literal, NamedTuple

from viewer.heartbeat import send_heartbeat
from viewer.runtimes.loader import NO_MEMORY
from viewer.runtimes.wording import reworded
from viewer.settings import Settings

_BOOT = (
    "import sys; sys.argv[1] in sys.path or sys.path.insert(0, sys.argv[1]); "
    "from viewer.edit.verify.child import main; main()"
)
_PACKAGE_HOME = str(Path(__file__).parents[3])
_KILLED = -9  # What the system does to a process when memory runs out.
_WATCH_SECONDS = 0.05
_LONGEST = 400
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\[\w+Error\] ?|Inference error\(s\): |==> Context:.*"
    r"|Non-zero status code returned while running |Status Message: |Name:'' "
    r"|\S+\.(?:cc|h|cpp):\d+ (?:[^()\n]*\([^\n]*?\)(?: const)?(?: \[with .*?\])? )?"
)

Result = Literal["ok", "refused", "crashed", "timed_out", "out_of_memory", "unavailable"]


class CheckResult(NamedTuple):
    result: Result
    message: str = ""
    """Why it is not ok, as one or more sentences."""
    value: Any = None

    @property
    def is_ok(self) -> bool:
        return self.result == "ok"

    @property
    def is_fault(self) -> bool:
        """Whether the model is the cause, and not what this computer lacks."""
        return self.result in ("refused", "crashed", "timed_out")


class CheckProcess:
    """Starts at once, to do its imports while the edits are made. After a crash it starts again."""

    def __init__(self) -> None:
        self.seconds = Settings.from_environment().worker_seconds
        """For each request."""
        self._child: subprocess.Popen[bytes] | None = None
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._is_ready = False
        self._start()

    def ask(self, action: str, path: Path, *arguments: object, seconds: float | None = None) -> CheckResult:
        """`action` names a method of the child's `_Actions`."""
        if self._child is None:
            self._start()
        if not self._is_ready and not (self._child and self._answer(self.seconds).is_ok):
            return CheckResult(
                "unavailable", "Its process did not start. Run with VIEWER_DEBUG=1 to see why."
            )
        self._is_ready = True
        assert self._child and self._child.stdin
        with contextlib.suppress(OSError):  # Its death arrives as the reply.
            pickle.dump((action, str(path), *arguments), self._child.stdin)
            self._child.stdin.flush()
        outcome = self._answer(min(seconds or self.seconds, self.seconds))
        if outcome.result != "refused":
            return outcome
        if NO_MEMORY.search(outcome.message):
            return _out_of_memory()
        return outcome._replace(message=_plain(outcome.message, path))

    def close(self) -> None:
        if child := self._child:
            self._child, self._is_ready = None, False
            child.kill()
            child.wait()
            assert child.stdin
            with contextlib.suppress(OSError):
                child.stdin.close()

    def _start(self) -> None:
        with contextlib.suppress(OSError):
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, _PACKAGE_HOME],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("VIEWER_DEBUG") else subprocess.DEVNULL,
            )
            self._replies = SimpleQueue()
            threading.Thread(target=_listen, args=(self._child.stdout, self._replies), daemon=True).start()

    def _answer(self, seconds: float) -> CheckResult:
        assert self._child
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            send_heartbeat()  # This wait has its own limit.
            try:
                reply = self._replies.get(timeout=_WATCH_SECONDS)
            except Empty:
                continue
            if reply is not None:
                return CheckResult(*reply)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(1)
            status = self._child.returncode
            self.close()
            return _out_of_memory() if status == _KILLED else CheckResult("crashed", "The process crashed.")
        self.close()
        return CheckResult("timed_out", f"It did not end within {seconds:g} s (VIEWER_WORKER_SECONDS).")


def _listen(stream: IO[bytes], replies: SimpleQueue[Any]) -> None:
    with stream, contextlib.suppress(Exception):  # A reply that is cut short fails in many ways.
        if b"ready\n" in stream:
            replies.put(("ok",))
            while True:
                replies.put(pickle.load(stream))
    replies.put(None)


def _out_of_memory() -> CheckResult:
    return CheckResult("out_of_memory", "Memory ran out. Raise VIEWER_WORKER_MEMORY_MB to allow more.")


def _plain(message: str, path: Path) -> str:
    """Without this computer's paths, or places in the libraries' source."""
    message = reworded(message).replace(f"Load model from {path} failed:", "")
    for folder in (path.parent, path.parent.resolve()):
        if folder != folder.parent:
            message = message.replace(f"{folder}{os.sep}", "").replace(str(folder), ".")
    if "Inference error(s)" in message:
        message = message.partition("\n")[0]  # Later lines follow from the first.
    words = " ".join(_NOISE.sub("", message).split())
    return words[:_LONGEST] + "…" if len(words) > _LONGEST else words.rstrip(".") + "."
