"""Uploaded content, kept once under its hash. An upload's folder holds hard links to it."""

import contextlib
import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path


class Blobs:
    """Call the methods within a writing transaction."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def adopt(self, file: Path, sha256: str) -> None:
        """Makes the file share its bytes with every equal one."""
        blob = self._folder / sha256
        # Where there are no hard links, each upload simply keeps its own bytes.
        with contextlib.suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            if blob.exists():
                link = self._folder / "linking"
                link.unlink(missing_ok=True)
                os.link(blob, link)
                link.replace(file)
            else:
                os.link(file, blob)

    def release(self, connection: sqlite3.Connection, hashes: Iterable[str], leaving: str = "") -> None:
        """Deletes those of the blobs that no file refers to, but for the files of the upload `leaving`."""
        query = "SELECT 1 FROM files WHERE sha256 = ? AND model != ?"
        for sha256 in hashes:
            if not connection.execute(query, (sha256, leaving)).fetchone():
                (self._folder / sha256).unlink(missing_ok=True)
