"""Loads and runs models in any listed runtime, in a child process and within a time limit."""

from __future__ import annotations

import math
import signal
import sys
import time
from pathlib import Path
from typing import Any, Literal, NamedTuple

from viewer.errors import ViewerError
from viewer.runtimes.libraries import RUNTIMES
from viewer.runtimes.process import CallResult, RuntimeProcess, serve_calls
from viewer.runtimes.runtime import Kernel, LoadedModel, Runtime
from viewer.runtimes.wording import without_paths
from viewer.supervisor.child import Channel

_GRACE_SECONDS = 5


class Load(NamedTuple):
    """The result of a load or a run."""

    result: Literal["loaded", "ran", "refused", "crashed", "timed_out", "out_of_memory"]
    message: str = ""
    """The runtime's own message, without this computer's paths."""
    unconverted: tuple[str, ...] = ()
    """The outputs of the nodes that the runtime could not convert, if it reports them."""


class Loader:
    """One runtime's process. All loads and runs share `seconds`. After a crash, the next load restarts it."""

    def __init__(self, name: str, seconds: float) -> None:
        self.runtime, self.seconds = RUNTIMES[name], seconds
        self.runtime.require()
        self._deadline = time.monotonic() + seconds
        self._process: RuntimeProcess | None = None
        self._path = Path()
        if not (started := self._start()).is_ok:
            silent = f"{self.runtime.title} did not start. Run with VIEWER_DEBUG=1 to see its output."
            raise ViewerError("missing_extra", started.message if started.result == "unavailable" else silent)
        self.version: str = started.value[0]
        self.title = f"{self.runtime.title} {self.version}"
        self.kernels: list[Kernel] = started.value[1]

    def load(self, path: Path, *, optimise: bool = True) -> Load:
        """Loads a model. `optimise` has an effect only if the runtime has `without_optimising`."""
        self._path = path
        if (not self._process or self._process.has_failed) and not (started := self._start()).is_ok:
            return self._result(started, "loaded")
        load = self._result(self._call("load", str(path), optimise), "loaded")
        if load.result == "refused":
            return load._replace(unconverted=tuple(self._call("unconverted_outputs", str(path)).value or ()))
        return load

    def run(self, inputs: dict[str, Any], seconds: float) -> Load:
        """Runs the model of the last load, which must have succeeded, for at most `seconds`."""
        return self._result(self._call("run", inputs, seconds=seconds), "ran")

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()

    def _start(self) -> CallResult:
        self.close()
        if (left := self._deadline - time.monotonic()) <= 0:
            return CallResult("timed_out")
        self._process = RuntimeProcess(__name__, self.runtime.name, str(math.ceil(left) + _GRACE_SECONDS))
        if not (started := self._call("describe")).is_ok:
            self.close()
        return started

    def _call(self, method: str, *arguments: object, seconds: float = math.inf) -> CallResult:
        assert self._process
        return self._process.call(min(self._deadline - time.monotonic(), seconds), method, *arguments)

    def _result(self, reply: CallResult, success: Literal["loaded", "ran"]) -> Load:
        if reply.result == "ok":
            return Load(success)
        result = "refused" if reply.result == "unavailable" else reply.result
        return Load(result, without_paths(reply.message, self._path))


def serve(channel: Channel, name: str, seconds: str) -> None:
    """Runs in the child process of a Loader."""
    if sys.platform != "win32":
        signal.alarm(int(seconds))  # Ends the process even if the parent is gone and native code has the GIL.
    serve_calls(channel, _LoaderChild(RUNTIMES[name]))


class _LoaderChild:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self.unconverted_outputs = runtime, runtime.unconverted_outputs
        self._model: LoadedModel | None = None

    def describe(self) -> tuple[str, list[Kernel]]:
        return self._runtime.version(), self._runtime.kernels()

    def load(self, path: str, optimise: bool) -> None:
        self._model = None  # Frees the last model first.
        self._model = self._runtime.load(path, optimise)

    def run(self, inputs: dict[str, Any]) -> None:
        assert self._model
        self._model(inputs)
