"""Calls a runtime in a child process, where a crash or a hang in native code becomes an ordinary result."""

from __future__ import annotations

import gc
import pickle
from typing import Any, Literal, NamedTuple

from viewer.errors import ViewerError
from viewer.heartbeat import send_heartbeat
from viewer.runtimes.wording import NO_MEMORY
from viewer.supervisor.child import RESULT, Channel
from viewer.supervisor.parent import Supervisor


class CallResult(NamedTuple):
    result: Literal["ok", "refused", "crashed", "timed_out", "out_of_memory", "unavailable"]
    message: str = ""
    """The reason for a result other than "ok"."""
    value: Any = None

    @property
    def is_ok(self) -> bool:
        return self.result == "ok"

    @property
    def is_fault(self) -> bool:
        """Tells whether the model caused the failure, and not a lack of memory or of a library."""
        return self.result in ("refused", "crashed", "timed_out")


class RuntimeProcess(Supervisor):
    """A child process whose module calls `serve_calls`."""

    has_failed = False
    """True after a call crashed or timed out. The process is then gone."""

    def call(self, seconds: float, method: str, *arguments: object) -> CallResult:
        """Calls a method in the child, with a time limit."""
        send_heartbeat()  # This wait has its own time limit.
        self.send(pickle.dumps((method, arguments)))
        try:
            reply: CallResult = pickle.loads(self.receive(seconds, send_heartbeat)[1])
            return reply
        except TimeoutError:
            failure = CallResult("timed_out")
        except EOFError:
            failure = CallResult("out_of_memory" if self.was_killed() else "crashed")
        self.has_failed = True
        self.kill()
        return failure


def serve_calls(channel: Channel, target: object) -> None:
    """Runs in the child: calls the methods of `target` that the parent asks for, until the parent ends."""
    gc.enable()
    while True:
        try:
            method, arguments = pickle.loads(channel.receive())
            reply = pickle.dumps(CallResult("ok", value=getattr(target, method)(*arguments)))
        except Exception as error:  # No library has one class for all its errors.
            reply = pickle.dumps(_failure(error))
        channel.send(RESULT, reply)


def _failure(error: Exception) -> CallResult:
    if isinstance(error, ViewerError):
        return CallResult("unavailable", error.message)
    if isinstance(error, UnicodeDecodeError):  # The message quoted a name that is not UTF-8.
        return CallResult("refused", error.object.decode(errors="replace"))
    if isinstance(error, MemoryError) or NO_MEMORY.search(str(error)):
        return CallResult("out_of_memory")
    return CallResult("refused", str(error) or type(error).__name__)
