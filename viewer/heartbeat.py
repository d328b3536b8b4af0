"""How long work says that it is not stuck. A worker's time limit starts again each time."""

from collections.abc import Callable

listeners: list[Callable[[], None]] = []


def send_heartbeat() -> None:
    """Only for work with an end in sight, such as a copy: never from a loop that may be endless."""
    for listener in listeners:
        listener()
