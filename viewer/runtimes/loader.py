"""Real loads and runs, in a process of their own, so that a crash or a hang is an answer like any other."""

from __future__ import annotations

import contextlib
import json
import math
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

from viewer.errors import ViewerError
from viewer.runtimes.libraries import TITLES, require
from viewer.runtimes.loading import Request

_BOOT = (
    "import sys; sys.argv[1] in sys.path or sys.path.insert(0, sys.argv[1]); "
    "from viewer.runtimes.loading import main; main(sys.argv[2], int(sys.argv[3]))"
)
_PACKAGE_HOME = str(Path(__file__).parents[2])
_GRACE_SECONDS = 5
_KILLED = -9  # What the system does to a process when memory runs out.
NO_MEMORY = re.compile(r"bad_alloc|bad allocation|Failed to allocate|Cannot allocate memory|^MemoryError")

Result = Literal["loaded", "ran", "refused", "crashed", "timed_out", "out_of_memory"]


class Load(NamedTuple):
    """How a load or a run ended."""

    result: Result
    message: str = ""
    """The runtime's own words, without this computer's paths."""
    unconverted: tuple[str, ...] = ()
    """From OpenVINO, the outputs of the nodes that it could not convert."""


class Kernel(NamedTuple):
    domain: str
    op_type: str
    first: int
    last: int
    types: dict[str, list[str]]


class Loader:
    """All its loads and runs together get `seconds`. After a crash, the next load starts a new process."""

    def __init__(self, name: str, seconds: float) -> None:
        require(name)
        self.name, self.seconds = name, seconds
        self._deadline = time.monotonic() + seconds
        self._child: subprocess.Popen[bytes] | None = None
        self._path = Path()
        self._replies: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        greeting = self._start()
        if isinstance(greeting, Load) or "problem" in greeting:
            self.close()
            silent = f"{TITLES[name]} did not start. Run with VIEWER_DEBUG=1 to see its output."
            raise ViewerError("missing_extra", silent if isinstance(greeting, Load) else greeting["problem"])
        self.version: str = greeting["version"]
        self.kernels = [Kernel(*row) for row in greeting["kernels"]]

    def load(self, path: Path, *, optimise: bool = True) -> Load:
        """Only ONNX Runtime can load without its graph optimisations."""
        if self._child is None and isinstance(failure := self._start(), Load):
            return failure
        self._path = path
        return self._ask(("load", (str(path), optimise)), "loaded")

    def run(self, inputs: dict[str, Any], seconds: float) -> Load:
        """Runs the model of the last load, which must have succeeded, for at most `seconds`."""
        return self._ask(("run", pickle.dumps(inputs)), "ran", seconds)

    def _ask(self, request: Request, success: Result, seconds: float = math.inf) -> Load:
        assert self._child and self._child.stdin
        with contextlib.suppress(OSError):  # Its death arrives as the reply.
            pickle.dump(request, self._child.stdin)
            self._child.stdin.flush()
        answer, path = self._answer(seconds), self._path
        if isinstance(answer, Load):
            return answer
        if "refusal" not in answer:
            return Load(success)
        if NO_MEMORY.search(answer["refusal"]):
            return Load("out_of_memory")
        message = answer["refusal"].replace(f"Load model from {path} failed:", "")
        for folder in (path.parent, path.parent.resolve()):
            if folder != folder.parent:
                message = message.replace(f"{folder}{os.sep}", "").replace(str(folder), ".")
        return Load("refused", message, tuple(answer.get("unconverted", ())))

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            child.wait()
            assert child.stdin
            with contextlib.suppress(OSError):
                child.stdin.close()

    def _start(self) -> dict[str, Any] | Load:
        if (left := self._deadline - time.monotonic()) <= 0:
            return Load("timed_out")
        self._child = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                _BOOT,
                _PACKAGE_HOME,
                self.name,
                str(math.ceil(left) + _GRACE_SECONDS),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("VIEWER_DEBUG") else subprocess.DEVNULL,
        )
        self._replies = SimpleQueue()
        threading.Thread(target=_listen, args=(self._child.stdout, self._replies), daemon=True).start()
        return self._answer()

    def _answer(self, seconds: float = math.inf) -> dict[str, Any] | Load:
        assert self._child
        try:
            answer = self._replies.get(timeout=max(min(self._deadline - time.monotonic(), seconds), 0))
        except Empty:
            self.close()
            return Load("timed_out")
        if answer is None:
            status = self._child.wait()
            self.close()
            return Load("out_of_memory" if status == _KILLED else "crashed")
        return answer


def _listen(lines: IO[bytes], replies: SimpleQueue[dict[str, Any] | None]) -> None:
    try:
        with lines:
            for line in lines:
                if line.startswith(b'{"') or line.strip() == b"{}":
                    replies.put(json.loads(line))
    finally:
        replies.put(None)
