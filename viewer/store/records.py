"""Store one JSON record for each upload, such as the report of the edit that created it."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from viewer.store.database import unusable
from viewer.store.folder import private_opener


class Records:
    """A folder of records.

    It is outside the uploads' folders, so that no uploaded file can pose as a record.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, upload_id: str, record: dict[str, Any]) -> None:
        """Write an upload's record. Call this before the upload is published."""
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with open(self._file(upload_id), "w", encoding="ascii", opener=private_opener) as file:
                json.dump(record, file)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise unusable(self._folder.parent, error) from error

    def read(self, upload_id: str) -> dict[str, Any] | None:
        """Read an upload's record, or return None if it has none."""
        try:
            record: dict[str, Any] = json.loads(self._file(upload_id).read_bytes())
        except (OSError, ValueError):
            return None
        return record

    def delete(self, upload_id: str) -> None:
        with suppress(OSError):
            self._file(upload_id).unlink()

    def _file(self, upload_id: str) -> Path:
        return self._folder / f"{upload_id}.json"
