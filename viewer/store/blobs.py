"""Store each uploaded content once, as a blob named by its hash.

An upload's folder holds hard links to blobs.
"""

import contextlib
import hashlib
import os
import shutil
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path

from viewer.store.folder import private_opener


def has_content(file: Path, sha256: str) -> bool:
    """Return whether the file has this hash. A file that cannot be read gives False."""
    with contextlib.suppress(OSError), file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == sha256
    return False


class Blobs:
    """The folder of blobs. Call every method except `damaged` inside a write transaction."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def damaged(self, sha256: str, copies: Iterable[Path]) -> set[Path]:
        """Find which of a blob and its copies are missing or have the wrong content.

        Each inode is read once.
        """
        is_intact: dict[object, bool] = {}
        found = set()
        for file in (self._folder / sha256, *copies):
            try:
                status = file.stat()
                identity = (status.st_dev, status.st_ino) if status.st_ino else file
                if identity not in is_intact:
                    is_intact[identity] = has_content(file, sha256)
                if not is_intact[identity]:
                    found.add(file)
            except FileNotFoundError:
                if file.parent != self._folder:  # An equal upload may be adding the blob just now.
                    found.add(file)
            except OSError:
                found.add(file)
        return found

    def adopt(self, file: Path, sha256: str, damaged: Collection[Path]) -> None:
        """Hard-link the file with the blob of the same content.

        If the blob is damaged, the file replaces it.
        """
        blob = self._folder / sha256
        # Where there are no hard links, each upload simply keeps its own bytes.
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            if blob in damaged or not blob.exists():
                self._link(file, blob)
            else:
                self._link(blob, file)

    def repair(self, copy: Path, intact: Path) -> None:
        """Replace a damaged copy with a good file.

        The copy is not overwritten in place, so that a worker that has it open notices the change.
        """
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._link(intact, copy)
        except OSError:
            spare = self._spare()
            try:
                with intact.open("rb") as content, open(spare, "xb", opener=private_opener) as output:
                    shutil.copyfileobj(content, output)
                    output.flush()
                    os.fsync(output.fileno())
                spare.replace(copy)
            finally:
                spare.unlink(missing_ok=True)

    def release(
        self, connection: sqlite3.Connection, hashes: Iterable[str], leaving: Collection[str] = ()
    ) -> None:
        """Delete the given blobs if no upload uses them, not counting the uploads in `leaving`."""
        for sha256 in hashes:
            users = connection.execute("SELECT model FROM files WHERE sha256 = ?", (sha256,)).fetchall()
            if all(model in leaving for (model,) in users):
                (self._folder / sha256).unlink(missing_ok=True)

    def _link(self, file: Path, place: Path) -> None:
        os.link(file, spare := self._spare())
        spare.replace(place)
        spare.unlink(missing_ok=True)  # A rename onto the same file leaves both names.

    def _spare(self) -> Path:
        (spare := self._folder / "linking").unlink(missing_ok=True)
        return spare
