"""Checks and runs models in a child process, and explains each failure in plain sentences."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from viewer.runtimes.process import CallResult, RuntimeProcess
from viewer.runtimes.wording import reworded, without_paths
from viewer.settings import Settings

_LONGEST = 400
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\[\w+Error\] ?|Inference error\(s\): |==> Context:.*"
    r"|Non-zero status code returned while running |Status Message: |Name:'' "
    r"|\S+\.(?:cc|h|cpp):\d+ (?:[^()\n]*\([^\n]*?\)(?: const)?(?: \[with .*?\])? )?"
)


class CheckProcess:
    """The process starts at once, so that it imports onnx while the edits are made. A crash restarts it."""

    def __init__(self) -> None:
        self.seconds = Settings.from_environment().worker_seconds
        """The time limit for each request."""
        self._process: RuntimeProcess | None = None
        self._is_ready = False
        self._start()

    def ask(self, action: str, path: Path, *arguments: object, seconds: float | None = None) -> CallResult:
        """Calls the method of the child's `_Actions` that `action` names."""
        if self._process is None:
            self._start()
        # The wait for the start must not count against the request's own time limit.
        if not self._process or not (self._is_ready or self._process.call(self.seconds, "ping").is_ok):
            self.close()
            return CallResult("unavailable", "Its process did not start. Run with VIEWER_DEBUG=1 to see why.")
        seconds = min(seconds or self.seconds, self.seconds)
        reply = self._process.call(seconds, action, str(path), *arguments)
        self._is_ready = True
        if self._process.has_failed:
            self.close()
        messages = {
            "refused": _plain(reply.message, path),
            "crashed": "The process crashed.",
            "timed_out": f"It did not end within {seconds:g} s (VIEWER_WORKER_SECONDS).",
            "out_of_memory": "Memory ran out. Raise VIEWER_WORKER_MEMORY_MB to allow more.",
        }
        return reply._replace(message=messages.get(reply.result, reply.message))

    def close(self) -> None:
        if process := self._process:
            self._process, self._is_ready = None, False
            process.kill()

    def _start(self) -> None:
        with contextlib.suppress(OSError):
            self._process = RuntimeProcess("viewer.edit.verify.child")


def _plain(message: str, path: Path) -> str:
    """Removes this computer's paths, and locations in the libraries' source code, from a message."""
    message = without_paths(reworded(message), path)
    if "Inference error(s)" in message:
        message = message.partition("\n")[0]  # Later lines follow from the first.
    words = " ".join(_NOISE.sub("", message).split())
    return words[:_LONGEST] + "…" if len(words) > _LONGEST else words.rstrip(".") + "."
