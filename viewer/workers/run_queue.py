"""Lets a limited number of runs execute at once, in the order of their arrival."""

import threading


class RunQueue:
    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._changed = threading.Condition()
        self._runs: list[object] = []  # The first ones are executing.

    def join(self, run: object) -> None:
        with self._changed:
            self._runs.append(run)

    def wait_for_turn(self, run: object, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: run in self._runs[: self._at_once], seconds)

    def leave(self, run: object) -> None:
        with self._changed:
            self._runs.remove(run)
            self._changed.notify_all()
