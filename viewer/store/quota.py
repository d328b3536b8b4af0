"""Enforce the store's size limit by refusing new files. Nothing is ever deleted to make room."""

import contextlib
import sqlite3
from pathlib import Path

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE


class Quota:
    """The size limit. Equal files count once, so content that the store already has is always accepted."""

    def __init__(self, uploads: Path, megabytes: int) -> None:
        self._uploads = uploads
        self._limit = megabytes * MEGABYTE

    def largest_file(self, connection: sqlite3.Connection) -> float:
        """Return the size at which an upload can be refused early.

        A larger file neither fits in the quota nor equals a stored file.
        """
        if not self._limit:
            return float("inf")
        sizes = self._kept(connection).values()
        return max(self._limit - sum(sizes), *sizes, 0)

    def admit(self, connection: sqlite3.Connection, files: dict[Path, str]) -> None:
        """Refuse the files, given with their hashes, if they do not fit.

        Call this in the transaction that records them.
        """
        if not self._limit:
            return
        kept = self._kept(connection)
        new = {sha256: file.stat().st_size for file, sha256 in files.items() if sha256 not in kept}
        if new and sum(kept.values()) + sum(new.values()) > self._limit:
            raise self.refusal()

    def refusal(self) -> ViewerError:
        return ViewerError(
            "quota",
            f"This does not fit in the server's quota of {self._limit // MEGABYTE:,} MB. "
            "Remove uploads or revoke links that are no longer needed, or raise VIEWER_QUOTA_MB.",
        )

    def _kept(self, connection: sqlite3.Connection) -> dict[str, int]:
        sizes = {}
        for model, path, sha256 in connection.execute("SELECT model, path, sha256 FROM files").fetchall():
            if sha256 not in sizes:
                with contextlib.suppress(FileNotFoundError):  # It is being deleted.
                    sizes[sha256] = (self._uploads / model / path).stat().st_size
        return sizes
