"""A model that the store knows."""

from __future__ import annotations

import secrets
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["file", "upload", "sample", "share", "comparison"]


def new_id() -> str:
    return secrets.token_hex(8)


class Entry(NamedTuple):
    id: str
    kind: Kind
    name: str
    path: Path
    opened_at: float | None
    sides: tuple[Entry, Entry] | None = None
    """The old and the new model, for a comparison or a snapshot of one. `path` is then the new one's."""

    def size_and_revision(self) -> tuple[int, str] | None:
        """The revision changes when the file does. None: the file is gone."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_size, f"{status.st_size:x}-{status.st_mtime_ns:x}"
