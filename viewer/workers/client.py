"""Tells whether the client for whom this thread works is still waiting. A command has no client."""

import threading
from collections.abc import Callable

_of_this_thread = threading.local()


def watch_client(has_gone: Callable[[], bool] | None) -> None:
    _of_this_thread.has_gone = has_gone


def client_has_gone() -> bool:
    has_gone = getattr(_of_this_thread, "has_gone", None)
    return has_gone is not None and has_gone()
