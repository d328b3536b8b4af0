"""Heartbeats let long work show that it is not stuck. Each one restarts the worker's time limit."""

from collections.abc import Callable

listeners: list[Callable[[], None]] = []


def send_heartbeat() -> None:
    """Report progress.

    Call this only from work that must end, such as a copy, never from an open-ended loop.
    """
    for listener in listeners:
        listener()
