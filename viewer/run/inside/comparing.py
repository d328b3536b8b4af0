"""Compares the values inside the bodies of two models."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from viewer.ir import Keys, Node, Value
from viewer.run.arrays import dtype_of, widened
from viewer.run.distance import judge
from viewer.run.observer import Observer
from viewer.run.records import Divergence, Layer, RunComparison, Seen

_WAITING_BYTES = 32 << 20


class InnerComparison:
    """Keeps each inner value until the other model has computed its match, on disk if memory is short."""

    def __init__(
        self,
        old: Observer,
        new: Observer,
        matches: Mapping[Any, Any],
        tolerance: float,
        scratch: Path,
    ) -> None:
        """Starts to listen to both runs. `matches` maps old nodes and values to new ones."""
        self._old, self._new, self._tolerance, self._scratch = old, new, tolerance, scratch
        self._to_new, self._to_old = matches, {now: was for was, now in matches.items()}
        self._waiting: dict[tuple[bool, str], tuple[Seen, Any]] = {}
        self._bytes = self._files = 0
        self._divergences: dict[str, Divergence] = {}
        old.listeners.append(partial(self._add, False))
        new.listeners.append(partial(self._add, True))
        for key, iteration in new.bodies.iterations.items():
            if (former := key and _match(key, new.keys, old.keys, self._to_old)) is not None:
                old.bodies.iterations[former] = iteration

    def add_to(self, comparison: RunComparison, order: list[Seen]) -> None:
        """Adds the inner values to a comparison, in the order in which the new model computed its values."""
        for _, held in self._waiting.values():
            if isinstance(held, Path):
                held.unlink()
        if self._divergences:
            positions = {seen.key: at for at, seen in enumerate(order)}
            comparison.values += self._divergences.values()
            comparison.layers += [
                Layer(each.node, [each.node.key], each.key, each.name, each.old_key, each.old_name, error)
                for each in self._divergences.values()
                if each.node and (error := each.relative_error) is not None
            ]
            comparison.values.sort(key=lambda each: positions.get(each.key, len(order)))
            comparison.first_apart = next(
                (each for each in comparison.values if each.verdict == "apart"), None
            )

    def _add(self, is_new: bool, seen: Seen, result: Any) -> None:
        own, other = (self._new, self._old) if is_new else (self._old, self._new)
        key = _match(seen.key, own.keys, other.keys, self._to_old if is_new else self._to_new)
        if key is None:
            return
        around = seen.path[-1]
        loop = is_new and seen.node is None and _match(around.key, own.keys, other.keys, self._to_old)
        if loop and around.iteration is not None:
            # The old model usually runs later, so it can show the iteration in which the new one has a fault.
            other.bodies.iterations[loop] = around.iteration
        if (not is_new, key) not in self._waiting:
            self._waiting[is_new, seen.key] = seen, self._kept(result)
            return
        partner, held = self._waiting.pop((not is_new, key))
        self._bytes -= getattr(held, "nbytes", 0)
        if isinstance(file := held, Path):
            held = np.load(file)
            file.unlink()
        (was, before), (now, after) = ((partner, held), (seen, result))[:: 1 if is_new else -1]
        self._divergences[now.key] = found = Divergence(now.key, now.name, now.node, was.key, was.name)
        found.path = now.path
        if _iterations(was) == _iterations(now):
            judge(found, before, after, self._tolerance)
        else:
            found.verdict, found.note = "not_comparable", "observed in different iterations"

    def _kept(self, result: Any) -> Any:
        size = getattr(result, "nbytes", 0)
        if size and self._bytes + size > _WAITING_BYTES and dtype_of(result) != "string":
            self._files += 1
            np.save(file := self._scratch / f"inner-{self._files}.npy", widened(result))
            return file
        self._bytes += size
        return result


def _match(key: str, own: Keys, other: Keys, matches: Mapping[Any, Node | Value]) -> str | None:
    """Returns the key of the same part, in the same call, in the other model."""
    found = own.find(key)
    if not found or not all(part in matches for part in (found.part, *found.calls)):
        return None
    return other.of(matches[found.part], tuple(matches[call] for call in found.calls))  # type: ignore[misc]


def _iterations(seen: Seen) -> list[int]:
    return [each.iteration for each in seen.path if each.iteration is not None]
