"""Reports the progress of a task through a file in the task's folder."""

import contextlib
import json
import time
from pathlib import Path

from viewer.heartbeat import send_heartbeat

REPORT_SECONDS = 0.1


class Progress:
    """Call it with the share of the work that is done, and a description of the current step."""

    def __init__(self, folder: str) -> None:
        self._file = Path(folder) / "progress"
        self._due = 0.0

    def __call__(self, share: float, doing: str) -> None:
        send_heartbeat()
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + REPORT_SECONDS
            with contextlib.suppress(OSError):
                write_task_file(self._file, json.dumps({"progress": share, "doing": doing}).encode())


def write_task_file(file: Path, content: bytes) -> None:
    """Replace a file in one step, so that another process never reads half of it."""
    partial = file.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(file)
