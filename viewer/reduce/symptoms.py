"""Tells how a model fails in a runtime, and whether a smaller model fails in the same way."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from viewer.errors import ViewerError
from viewer.reduce.runner import Runner
from viewer.run.arrays import widened
from viewer.run.distance import judge, severity
from viewer.run.measure import number_text
from viewer.run.records import Divergence
from viewer.run.runtime_steppers import error_text
from viewer.runtimes.choices import Choice

_ALIKE = 0.75
"""How similar two messages of one cause are. They may quote other nodes and sizes."""


class Symptom(Struct):
    kind: Literal["error", "crash", "timeout", "different", "nan"]
    message: str

    def is_like(self, other: Symptom) -> bool:
        if self.kind != "error" or other.kind != "error":
            return self.kind == other.kind
        own, others = (re.findall(r"[^\W\d]+", each.message) for each in (self, other))
        matcher = SequenceMatcher(None, own, others, autojunk=False)
        # The smaller model's message may be shorter, as when the larger one lists several operators.
        shared = sum(block.size for block in matcher.get_matching_blocks())
        return shared >= _ALIKE * len(own)


class Examiner:
    def __init__(self, runner: Runner, runtime: Choice, against: Choice | None, tolerance: float) -> None:
        self.runner, self.runtime, self.against, self.tolerance = runner, runtime, against, tolerance
        self.unchecked = ""
        """Why the last model's outputs were not all compared, if they were not."""

    def symptom(self, path: Path, feed: dict[str, Any], outputs: Sequence[str | None]) -> Symptom | None:
        """Runs a model. `outputs` has the outputs' names, with None for those that are random."""
        title, reply = self.runtime.title, self.runner.run(self.runtime, path, feed)
        self.unchecked = ""
        match reply.result:
            case "out_of_memory":
                message = f"{title} ran out of memory. Try smaller sizes, or raise VIEWER_WORKER_MEMORY_MB."
                raise ViewerError("run_failed", message)
            case "refused":
                return Symptom("error", error_text(Exception(reply.message)))
            case "crashed":
                return Symptom("crash", f"{title} crashed.")
            case "timed_out":
                return Symptom("timeout", f"{title} had not ended after {self.runner.seconds:g} seconds.")
        made = dict(enumerate(reply.value))
        if self.against and (different := self._difference(self.against, path, feed, outputs, made)):
            return different
        with_nan = (outputs[at] for at, result in made.items() if outputs[at] and _has_nan(result))
        if not any(map(_has_nan, feed.values())) and (name := next(with_nan, None)):
            return Symptom("nan", f"{name} has a NaN, and no input has one.")
        return None

    def _difference(
        self,
        against: Choice,
        path: Path,
        feed: dict[str, Any],
        outputs: Sequence[str | None],
        made: dict[int, Any],
    ) -> Symptom | None:
        if not (expected := self.runner.run(against, path, feed)).is_ok:
            self.unchecked = f"{against.title} cannot run it"
            return None
        found = []
        for at, name in enumerate(outputs):
            found.append(result := Divergence("", name or "", None, "", "", is_output=True))
            if name:
                judge(result, expected.value[at], made[at], self.tolerance)
            if not name or result.verdict == "not_comparable":
                self.unchecked = "an output is random or cannot be compared"
        if not (apart := [each for each in found if each.verdict == "apart"]):
            return None
        worst = min(apart, key=severity)
        how = worst.note or f"relative error {number_text(worst.relative_error)}"
        return Symptom("different", f"{worst.name} differs from the result of {against.title}: {how}.")


def _has_nan(result: Any) -> bool:
    if isinstance(result, list):
        return any(map(_has_nan, result))
    if not isinstance(result, np.ndarray) or (array := widened(result)).dtype.kind not in "fc":
        return False
    return bool(np.isnan(array).any())
