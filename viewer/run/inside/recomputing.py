"""Computes an inner value of a finished run again."""

from __future__ import annotations

from typing import Any

from viewer.run.observer import Observer
from viewer.run.records import Seen
from viewer.run.stepper import RunFailure


def recomputed(observer: Observer, wanted: Seen) -> Any:
    """Runs the model as far as the value, in the iterations in which it was observed."""
    found: list[Any] = []
    observer.bodies.iterations = {
        each.key: each.iteration for each in wanted.path if each.iteration is not None
    }
    observer.listeners.append(lambda seen, result: found.extend([result] * (seen.key == wanted.key)))
    for _ in observer.values():
        if found:
            break
    if not found:
        raise RunFailure(None, "The second run did not reach it.")
    return found[0]
