"""What an edit did and what its verification found, kept with the copy that it made."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from viewer.store.database import unusable


class EditReports:
    """They lie outside the uploads' folders, so that no uploaded file can pose as one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, upload_id: str, report: dict[str, Any]) -> None:
        """Call it before the upload is published."""
        try:
            self._folder.mkdir(exist_ok=True)
            with self._file(upload_id).open("w", encoding="ascii") as file:
                json.dump(report, file)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise unusable(self._folder.parent, error) from error

    def read(self, upload_id: str) -> dict[str, Any] | None:
        """None for a model that no edit made."""
        try:
            report: dict[str, Any] = json.loads(self._file(upload_id).read_bytes())
        except (OSError, ValueError):
            return None
        return report

    def delete(self, upload_id: str) -> None:
        with suppress(OSError):
            self._file(upload_id).unlink()

    def _file(self, upload_id: str) -> Path:
        return self._folder / f"{upload_id}.json"
