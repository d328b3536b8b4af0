"""Runs whole models in a child process, where a crash or a hang is a result like any other."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from viewer.errors import ViewerError
from viewer.runtimes.choices import Choice
from viewer.runtimes.process import CallResult, RuntimeProcess, serve_calls
from viewer.runtimes.wording import without_paths
from viewer.supervisor.child import Channel


class Runner:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._process: RuntimeProcess | None = None

    def run(self, choice: Choice, path: Path, feed: dict[str, Any]) -> CallResult:
        """Loads and runs a model. The result's value is the list of its outputs."""
        if not self._process or self._process.has_failed:
            self._process = RuntimeProcess(__name__)
        reply = self._process.call(self.seconds, "run", choice, path, feed)
        if reply.result == "unavailable":
            raise ViewerError("run_failed", reply.message)
        return reply._replace(message=without_paths(reply.message, path))

    def close(self) -> None:
        if self._process:
            self._process.kill()


def serve(channel: Channel) -> None:
    """Runs in the child process of a Runner."""
    serve_calls(channel, _RunnerChild())


class _RunnerChild:
    def run(self, choice: Choice, path: Path, feed: dict[str, Any]) -> list[Any]:
        from viewer.run.runtime_steppers import run_file

        return run_file(choice, path, feed)
