"""Answers questions about tensors in short steps, so that other jobs pass in between."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from cachetools import LRUCache

from viewer.errors import ViewerError
from viewer.tensors import answers
from viewer.tensors.elements import Work
from viewer.tensors.heat import heat_map
from viewer.tensors.npy import Npy, plan_npy
from viewer.tensors.plane import Plane
from viewer.tensors.view import TensorView

_STEP_SECONDS = 0.015
_SUBJECTS_KEPT = 8
_TASKS_KEPT = 24
_Count = Annotated[int, msgspec.Meta(ge=1, le=200)]


class TensorRequest(msgspec.Struct, frozen=True):
    key: str
    part: Literal["overview", "grid", "statistics", "heat", "download"] = "overview"
    slice: str = ""
    real: bool = False
    revision: str = ""
    """That of the overview, so that answers about two versions of a file are never mixed."""
    row: int = 0
    column: int = 0
    rows: _Count = 20
    columns: _Count = 10


class _Task:
    def __init__(self, work: Work[Any]) -> None:
        self._work = work
        self.done = 0.0
        self.result: Any = None

    def advance(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        try:
            # A signalling NaN among the elements is data, not a fault to warn of.
            with np.errstate(all="ignore"):
                while self.result is None and time.monotonic() < deadline:
                    self.done = next(self._work)
        except StopIteration as end:
            self.result = end.value


class TensorService:
    def __init__(self, find: Callable[[str], TensorView], revision: str, kept: int = _SUBJECTS_KEPT) -> None:
        """`find` gives the subject for a key. `revision` differs whenever the elements might."""
        self._find = lru_cache(kept)(find)
        self._revision = revision
        self._tasks: LRUCache[TensorRequest, _Task] = LRUCache(_TASKS_KEPT)

    def answer(self, asked: dict[str, str]) -> dict[str, Any]:
        """Until the answer is whole it is `{"progress": share}`, and the question is to be asked again."""
        question = self._read(asked)
        task = self._advanced(question)
        if task.result is None:
            return {"progress": task.done}
        if isinstance(npy := task.result, Npy):
            about = {"size": npy.size, "pieces": npy.pieces, "dtype": npy.dtype.name}
            return {"name": self._find(question.key).name, "revision": self._revision, **about}
        return {"revision": self._revision, **task.result}

    def piece(self, asked: dict[str, str], number: int) -> bytes:
        """A piece of the download. Empty when it is to be asked for again."""
        npy = self._advanced(self._read({**asked, "part": "download"})).result
        return npy.piece(number) if isinstance(npy, Npy) else b""

    def _read(self, asked: dict[str, str]) -> TensorRequest:
        try:
            question = msgspec.convert(asked, TensorRequest, strict=False)
        except msgspec.ValidationError as error:
            raise ViewerError("bad_request", f"That is not a question about a tensor: {error}.") from None
        if question.revision not in ("", self._revision):
            raise ViewerError("changed", "The model's files have changed on disk. Open the tensor again.")
        return msgspec.structs.replace(question, revision="")

    def _advanced(self, question: TensorRequest) -> _Task:
        # It is out of the table while it runs, so one that fails is forgotten.
        task = self._tasks.pop(question, None) or _Task(self._work(question))
        task.advance(_STEP_SECONDS)
        if task.result is None or question.part != "grid":
            self._tasks[question] = task
        return task

    def _work(self, asked: TensorRequest) -> Work[Any]:
        subject = self._find(asked.key)
        yield from subject.prepare()
        if asked.part == "overview":
            return answers.overview(subject)
        plane = Plane(subject.elements.shape, asked.slice)
        if asked.part == "grid":
            return answers.grid(subject, plane, (asked.row, asked.column), (asked.rows, asked.columns))
        elements = subject.real if asked.real else subject.elements
        if elements is None:
            raise ViewerError(
                "bad_request", "No scale certainly applies to this tensor. Ask for it as stored."
            )
        if asked.part == "statistics":
            return (yield from answers.summary(elements, plane))
        if asked.part == "heat":
            return (yield from heat_map(elements, plane))
        return (yield from plan_npy(elements, plane))
