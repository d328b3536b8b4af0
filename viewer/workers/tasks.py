"""Tasks: long queries that report progress and can be cancelled.

A task is a folder, so any process that can see the folder can follow the task or cancel it. The query takes
the folder's path as `folder`, and reports through `Progress(folder)`.
"""

from __future__ import annotations

import contextlib
import json
import os
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewer.errors import ViewerError, is_disk_full, no_room
from viewer.queries.progress import Progress, write_task_file
from viewer.scratch import removed_if_killed

if TYPE_CHECKING:
    from viewer.queries.query import Request
    from viewer.workers.pool import ModelRef, Pool

_ABANDONED_SECONDS = 30
_WAITING_POLL_SECONDS = 0.25
_DISK = "The disk of the server's store"


class Task:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def reserve(self) -> None:
        """Create the outcome's file now, so that even a full disk can be reported through it."""
        (self.folder / "outcome.partial").touch()

    def start(self, pool: Pool, target: ModelRef, request: Request[object]) -> None:
        """Run the request in the background, after those that came earlier. Its response must be JSON."""
        pool.runs.join(self)
        threading.Thread(target=self._see_through, args=(pool, target, request), daemon=True).start()

    def cancel(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            (self.folder / "cancel").touch()

    def progress(self) -> dict[str, Any]:
        try:
            found: dict[str, Any] = json.loads((self.folder / "progress").read_bytes())
        except (OSError, ValueError):
            return {"progress": 0, "doing": "Starting"}
        return found

    def state(self) -> bytes:
        """Return the task's state as JSON.

        It is `{state: running, progress, doing}`, `{state: done, result}` or `{state: stopped, error}`.
        """
        with contextlib.suppress(FileNotFoundError):
            return (self.folder / "outcome").read_bytes() or _stopped(no_room(_DISK))
        if time.time() - self.folder.stat().st_mtime > _ABANDONED_SECONDS:
            return _stopped(ViewerError("closed", "The server stopped while this ran. Start it again."))
        return json.dumps({"state": "running", **self.progress()}).encode()

    def _see_through(self, pool: Pool, target: ModelRef, request: Request[object]) -> None:
        try:
            try:
                self._wait_for_turn(pool)
                with removed_if_killed(self.folder):
                    result = pool.run_alone(target, request, watch=self._keep_alive)
            finally:
                pool.runs.leave(self)
            outcome = b'{"state":"done","result":' + result + b"}"
        except ViewerError as error:
            outcome = _stopped(error)
        except OSError as error:
            failure = ViewerError("store", f"This could not go on: {error.strerror}. Try again.")
            outcome = _stopped(no_room(_DISK) if is_disk_full(error) else failure)
        try:
            write_task_file(self.folder / "outcome", outcome)
        except OSError:
            with contextlib.suppress(OSError):  # The model was deleted, and this folder with it.
                self._end_without_room()

    def _wait_for_turn(self, pool: Pool) -> None:
        if pool.runs.wait_for_turn(self, 0):
            return
        Progress(str(self.folder))(0, "Waiting for other runs to end")
        while not pool.runs.wait_for_turn(self, _WAITING_POLL_SECONDS):
            self._keep_alive()
        self._keep_alive()
        Progress(str(self.folder))(0, "Starting")

    def _end_without_room(self) -> None:
        """Report a full disk by writing an empty outcome, which needs no space."""
        partial = self.folder / "outcome.partial"
        for file in self.folder.iterdir():
            if file != partial and file.is_file():
                file.unlink()
        write_task_file(self.folder / "outcome", b"")

    def _keep_alive(self) -> None:
        if (self.folder / "cancel").exists():
            raise ViewerError("cancelled", "It was cancelled.")
        os.utime(self.folder)


def _stopped(error: ViewerError) -> bytes:
    return json.dumps({"state": "stopped", "error": {"code": error.code, "message": error.message}}).encode()
