"""Answer queries about tensors in short steps, so that the worker can run other jobs in between."""

from __future__ import annotations

import re
import time
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from cachetools import LRUCache

from viewer.errors import ViewerError
from viewer.tensors import answers, media
from viewer.tensors.elements import Work
from viewer.tensors.npy import Npy, plan_npy
from viewer.tensors.slices import TensorSlice
from viewer.tensors.view import TensorView

_STEP_SECONDS = 0.015
_VIEWS_KEPT = 8
_TASKS_KEPT = 24
_SHARES_ITS_NAME = re.compile(r"^r:|~|(?<!>)>(?!>)")
"""Matches the key of a run's value, of a later part with the same name, and of a part inside a call."""
_Count = Annotated[int, msgspec.Meta(ge=1, le=200)]


class TensorRequest(msgspec.Struct, frozen=True):
    key: str
    part: Literal["overview", "grid", "statistics", "heat", "download", "tiles", "mask", "audio"] = "overview"
    slice: str = ""
    real: bool = False
    revision: str = ""
    """The revision that the overview returned, so that two versions of a file are never mixed."""
    row: int = 0
    column: int = 0
    rows: _Count = 20
    columns: _Count = 10
    channels_last: bool = False
    channel: int = -1
    """The first tile, or the channel of a mask."""


def _file_stem(view: TensorView, request: TensorRequest) -> str:
    """Name a download, so that other elements of the model do not get the same name."""
    parts = [view.name]
    if _SHARES_ITS_NAME.search(request.key):
        parts.append(f"{zlib.crc32(request.key.encode(errors='replace')):08x}")
    if not (selection := TensorSlice(view.elements.shape, request.slice)).is_whole:
        parts.append(f"slice_{selection.label}")
    if request.real:
        parts.append("real")
    return ".".join(parts)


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
    def __init__(self, find: Callable[[str], TensorView], revision: str, kept: int = _VIEWS_KEPT) -> None:
        """Serve the tensors that `find` returns by key.

        `revision` must change whenever their elements may.
        """
        self._find = lru_cache(kept)(find)
        self._revision = revision
        self._tasks: LRUCache[TensorRequest, _Task] = LRUCache(_TASKS_KEPT)

    def answer(self, asked: dict[str, str]) -> dict[str, Any]:
        """Advance a query by one step.

        Until it is done, the response is `{"progress": fraction}` and the client must send the query again.
        """
        request = self._read(asked)
        task = self._advanced(request)
        if task.result is None:
            return {"progress": task.done}
        if isinstance(npy := task.result, Npy):
            about = {"size": npy.size, "pieces": npy.pieces, "dtype": npy.dtype.name}
            return {"name": _file_stem(self._find(request.key), request), "revision": self._revision, **about}
        return {"revision": self._revision, **task.result}

    def piece(self, asked: dict[str, str], number: int) -> bytes:
        """Return one piece of the download, or empty bytes if it is not ready and must be requested again."""
        npy = self._advanced(self._read({**asked, "part": "download"})).result
        return npy.piece(number) if isinstance(npy, Npy) else b""

    def _read(self, asked: dict[str, str]) -> TensorRequest:
        try:
            request = msgspec.convert(asked, TensorRequest, strict=False)
        except msgspec.ValidationError as error:
            raise ViewerError("bad_request", f"That is not a valid tensor query: {error}.") from None
        if request.revision not in ("", self._revision):
            raise ViewerError("changed", "The model's files have changed on disk. Open the tensor again.")
        return msgspec.structs.replace(request, revision="")

    def _advanced(self, request: TensorRequest) -> _Task:
        # The task is removed from the cache while it runs, so that a failed task is not kept.
        task = self._tasks.pop(request, None) or _Task(self._work(request))
        task.advance(_STEP_SECONDS)
        if task.result is None or request.part not in ("grid", "tiles", "mask", "audio"):
            self._tasks[request] = task
        return task

    def _work(self, asked: TensorRequest) -> Work[Any]:
        view = self._find(asked.key)
        yield from view.prepare()
        if asked.part == "overview":
            return answers.overview(view)
        selection = TensorSlice(view.elements.shape, asked.slice)
        if asked.part == "grid":
            return answers.grid(view, selection, (asked.row, asked.column), (asked.rows, asked.columns))
        elements = view.real if asked.real else view.elements
        if elements is None:
            raise ViewerError(
                "bad_request", "No scale certainly applies to this tensor. Ask for it as stored."
            )
        if asked.part == "statistics":
            return (yield from answers.summary(elements, selection))
        if asked.part == "heat":
            return (yield from answers.heat_map(elements, selection))
        if asked.part == "download":
            if view.packed and not asked.real and selection.is_whole:
                elements, selection = view.packed, TensorSlice(view.packed.shape, "")
            return (yield from plan_npy(elements, selection))
        if not view.media or asked.part not in media.offered(elements, view.media)["views"]:
            raise ViewerError(
                "bad_request", f"This tensor cannot be shown as {asked.part}. Ask for its grid."
            )
        if asked.part == "tiles":
            return media.tiles(elements, selection, asked.channels_last, asked.channel)
        if asked.part == "mask" and (picture := view.media.picture) is not None:
            return media.mask(elements, selection, asked.channels_last, asked.channel, picture)
        return media.audio(elements, selection)
