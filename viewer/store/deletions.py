"""Delete uploads and snapshots, even when the disk is too full for the database to record it."""

import os
import secrets
import shutil
import socket
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from viewer.errors import ViewerError
from viewer.store.blobs import Blobs
from viewer.store.database import Database
from viewer.store.folder import own_entries
from viewer.store.records import Records

_DELETED = ".deleted"
_THIS_RUN = secrets.token_hex(4)
"""Distinguishes this process from an earlier one with the same id, such as before a container restart."""


def this_writer() -> str:
    """Identify this process, as the owner of an unfinished upload or deletion."""
    return f"{os.getpid()} {socket.gethostname()}\n{_THIS_RUN}"


def has_died(writer: str) -> bool:
    """Return whether the writer has ended, so that its unfinished upload can be deleted."""
    import psutil

    process_id, _, host = writer.partition("\n")[0].partition(" ")
    if host != socket.gethostname():
        return False
    if int(process_id) == os.getpid():
        return writer != this_writer()
    return not psutil.pid_exists(int(process_id))


class Deletions:
    """Deletes in an order that survives a crash: the row is hidden first and deleted last.

    `Store.sweep` then finds whatever a crash leaves behind. If the row cannot be changed, the empty file
    `uploads/ID.deleted` hides it until it can be.
    """

    def __init__(self, uploads: Path, database: Database, blobs: Blobs, records: Iterable[Records]) -> None:
        self._uploads = uploads
        self._database = database
        self._blobs = blobs
        self._records = records

    def is_pending(self, upload_id: str) -> bool:
        return os.path.lexists(self._marker(upload_id))

    def pending(self) -> list[str]:
        return [each.stem for each in own_entries(self._uploads) if each.suffix == _DELETED]

    def delete(self, upload_id: str) -> None:
        try:
            self._hide(upload_id)
        except ViewerError as error:
            if error.code != "disk_full":
                raise
            self._mark(upload_id)
        self._delete_files(upload_id)
        try:
            self._delete_rows(upload_id)
        except ViewerError as error:
            if error.code != "disk_full" or not self._mark(upload_id):
                raise
        else:
            with suppress(OSError):
                self._marker(upload_id).unlink()

    def _hide(self, upload_id: str) -> None:
        with self._database.writing() as connection:
            connection.execute("UPDATE models SET writer = ? WHERE id = ?", (this_writer(), upload_id))
            connection.execute("DELETE FROM shares WHERE model = ?", (upload_id,))

    def _mark(self, upload_id: str) -> bool:
        with suppress(OSError):
            self._marker(upload_id).touch(0o600)
        return self.is_pending(upload_id)

    def _delete_files(self, upload_id: str) -> None:
        shutil.rmtree(self._uploads / upload_id, ignore_errors=True)
        for records in self._records:
            records.delete(upload_id)
        with self._database.writing() as connection:
            self._blobs.release(connection, _hashes_of(connection, upload_id), {upload_id, *self.pending()})

    def _delete_rows(self, upload_id: str) -> None:
        with self._database.writing() as connection:
            hashes = _hashes_of(connection, upload_id)
            for table in ("shares", "files", "comparisons"):
                connection.execute(f"DELETE FROM {table} WHERE model = ?", (upload_id,))
            connection.execute("DELETE FROM models WHERE id = ?", (upload_id,))
            # This also frees blobs that another deletion was still holding.
            self._blobs.release(connection, hashes)

    def _marker(self, upload_id: str) -> Path:
        return self._uploads / (upload_id + _DELETED)


def _hashes_of(connection: sqlite3.Connection, upload_id: str) -> list[str]:
    rows = connection.execute("SELECT sha256 FROM files WHERE model = ?", (upload_id,))
    return [sha256 for (sha256,) in rows]
