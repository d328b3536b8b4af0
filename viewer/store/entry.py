"""The store's records of a model and of a link to its snapshot."""

from __future__ import annotations

import secrets
from pathlib import Path
from typing import Literal, NamedTuple

from viewer.sources.members import file_of
from viewer.sources.remote import is_remote

Kind = Literal["file", "upload", "sample", "share", "comparison"]
SECRET_LENGTH = 32


def new_id() -> str:
    return secrets.token_hex(8)


class Entry(NamedTuple):
    id: str
    kind: Kind
    name: str
    path: Path
    opened_at: float | None
    sides: tuple[Entry, Entry] | None = None
    """The old and new model of a comparison, or of its snapshot. `path` is then the new model's path."""
    draft: Path | None = None
    """The record of the edits to apply. The other fields then describe the original."""

    @property
    def file(self) -> Path:
        """The file on disk. It differs from `path` for a member of an archive."""
        return file_of(self.path)

    @property
    def is_by_address(self) -> bool:
        """Whether `path` stands for an address. The store holds only that path, and so no credential."""
        return self.kind == "file" and is_remote(self.path)

    def size_and_revision(self) -> tuple[int, str] | None:
        """Return the file's size and a revision that changes with the file, or None if the file is gone."""
        try:
            status = self.file.stat()
        except OSError:
            return None
        return status.st_size, f"{status.st_size:x}-{status.st_mtime_ns:x}"


class Share(NamedTuple):
    secret: str
    name: str
    note: str
    view: str
    """The link's fragment, without the `#`."""
    weights: bool
    traces: bool
    created: float
    expires: float | None


def new_secret() -> str:
    """Generate 128 random bits. A secret is longer than a model's id, so the two cannot be confused."""
    return secrets.token_hex(SECRET_LENGTH // 2)
