"""The models that links can name: files served in place, uploads and samples."""

import os
import secrets
import shutil
import socket
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from viewer.errors import ViewerError
from viewer.store.blobs import Blobs
from viewer.store.database import Database, unusable
from viewer.store.edit_reports import EditReports
from viewer.store.entry import Entry
from viewer.store.names import printable
from viewer.store.quota import Quota
from viewer.store.share import SECRET_LENGTH, Share
from viewer.store.token import kept_token
from viewer.store.upload import Upload

_REOPENED_AFTER_SECONDS = 60
_THIS_RUN = secrets.token_hex(4)
"""Tells this process from an earlier one with its id, as after a container's restart."""


class Store:
    def __init__(self, folder: str | Path = "", quota_mb: int = 0) -> None:
        self.folder = Path(folder or _user_data_folder()).expanduser().absolute()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise unusable(self.folder, error) from error
        self._database = Database(self.folder)
        self._blobs = Blobs(self.folder / "blobs")
        self._uploads = self.folder / "uploads"
        self.tasks = self.folder / "tasks"
        """Holds a folder named `MODEL-ID` for each run or profile."""
        self.edit_reports = EditReports(self.folder / "edits")
        self._quota = Quota(self._uploads, quota_mb)

    def token(self) -> str:
        with self._database.writing():
            return kept_token(self.folder)

    def check(self) -> None:
        """Fails if the database cannot be read."""
        self._select("id = ''")

    def register(self, paths: Iterable[Path]) -> list[Entry]:
        """Gives files their ids, the same each time. Their content is not read."""
        rows = [(_new_id(), printable(path.name), os.fsencode(path)) for path in paths]
        with self._database.writing() as connection:
            connection.executemany("INSERT OR IGNORE INTO models VALUES (?, 'file', ?, ?, NULL, NULL)", rows)
        return [entry for *_, path in rows for entry in self._select("kind = 'file' AND path = ?", path)]

    def get(self, model_id: str) -> Entry:
        """A live link's secret stands for its snapshot, which has no other id outside the store."""
        if len(model_id) == SECRET_LENGTH:
            if self.share(model_id) and (snapshot := self.snapshot(model_id)):
                return snapshot
            raise not_shared()
        for entry in self._select("id = ? AND kind != 'share'", model_id):
            if entry.kind == "comparison" and entry.sides is None:
                raise ViewerError(
                    "no_such_model",
                    f"One of the two models in {entry.name} was deleted, so they cannot be compared "
                    "any more. Open it again, then choose Compare.",
                )
            return entry
        raise ViewerError(
            "no_such_model",
            "This link names a model that is not here: it was removed, or belongs to another viewer. "
            "Open the file again.",
        )

    def comparison(self, old: Entry, new: Entry) -> Entry:
        """Two models have the same comparison each time. It copies neither."""
        query = "SELECT model FROM comparisons WHERE old = ? AND new = ?"
        with self._database.writing() as connection:
            (found,) = connection.execute(query, (old.id, new.id)).fetchone() or (None,)
            if found is None:
                found, name = _new_id(), f"{old.name} → {new.name}"
                connection.execute(
                    "INSERT INTO models VALUES (?, 'comparison', ?, x'', NULL, NULL)", (found, name)
                )
                connection.execute("INSERT INTO comparisons VALUES (?, ?, ?)", (found, old.id, new.id))
        return self.get(found)

    def comparisons_of(self, entry: Entry) -> list[Entry]:
        return self._select("id IN (SELECT model FROM comparisons WHERE ? IN (old, new))", entry.id)

    def share(self, secret: str) -> Share | None:
        """None unless the link is live."""
        if len(secret) != SECRET_LENGTH:
            return None
        return next(iter(self._live_shares("AND secret = ?", printable(secret))), None)

    def shares(self) -> list[Share]:
        return self._live_shares("ORDER BY created DESC")

    def expired(self) -> list[str]:
        """The secrets of the links that have ended, but whose snapshots are still here."""
        with self._database.reading() as connection:
            rows = connection.execute("SELECT secret FROM shares WHERE expires <= ?", (time.time(),))
            return [secret for (secret,) in rows]

    def snapshot(self, secret: str) -> Entry | None:
        """Also that of an expired link."""
        found = self._select("id = (SELECT model FROM shares WHERE secret = ?)", secret)
        return found[0]._replace(id=secret) if found else None

    def recent(self) -> list[Entry]:
        opened = self._select("opened_at IS NOT NULL ORDER BY opened_at DESC")
        return [entry for entry in opened if entry.kind != "comparison" or entry.sides]

    def sample(self, file_name: str, sha256: str) -> Entry | None:
        same_content = "id IN (SELECT model FROM files WHERE sha256 = ?)"
        return next(
            iter(self._select(f"kind = 'sample' AND name = ? AND {same_content}", file_name, sha256)), None
        )

    def mark_opened(self, entry: Entry) -> None:
        if entry.kind == "share":
            return
        now = time.time()
        if entry.opened_at is None or now - entry.opened_at > _REOPENED_AFTER_SECONDS:
            with self._database.writing() as connection:
                connection.execute("UPDATE models SET opened_at = ? WHERE id = ?", (now, entry.id))

    def remove(self, entry: Entry) -> None:
        """Deletes an upload. A file or a comparison only leaves the recent models: its links stay."""
        for each in (entry, *self.comparisons_of(entry)):
            for task in self.tasks.glob(f"{each.id}-*"):
                shutil.rmtree(task, ignore_errors=True)
        if entry.kind in ("file", "comparison"):
            with self._database.writing() as connection:
                connection.execute("UPDATE models SET opened_at = NULL WHERE id = ?", (entry.id,))
        elif entry.kind == "share":
            for snapshot in self._select("id = (SELECT model FROM shares WHERE secret = ?)", entry.id):
                self._delete(snapshot.id)
        else:
            self._delete(entry.id)

    @contextmanager
    def upload(self) -> Iterator[Upload]:
        """Unless the upload is published within the block, nothing of it is kept."""
        upload_id = _new_id()
        with self._database.writing() as connection:
            connection.execute(
                "INSERT INTO models VALUES (?, 'upload', '', x'', NULL, ?)", (upload_id, _writer())
            )
        upload = Upload(upload_id, self._uploads / upload_id, self._database, self._blobs, self._quota)
        try:
            yield upload
        finally:
            if not upload.published:
                with suppress(ViewerError):  # It stays hidden, and a later sweep finds it.
                    self._delete(upload_id)

    def sweep(self, *, own: bool = False) -> None:
        """Deletes expired links, and unfinished uploads of dead processes (with `own`, of this one too)."""
        with self._database.reading() as connection:
            unfinished = connection.execute("SELECT id, writer FROM models WHERE writer NOT NULL").fetchall()
        for upload_id, writer in unfinished:
            if (own and writer == _writer()) or _has_died(writer):
                with suppress(ViewerError):  # A server can start without this.
                    self._delete(upload_id)
        for snapshot in filter(None, map(self.snapshot, self.expired())):
            with suppress(ViewerError):
                self.remove(snapshot)

    def _live_shares(self, clause: str, *values: str) -> list[Share]:
        query = f"SELECT {', '.join(Share._fields)} FROM shares WHERE (expires IS NULL OR expires > ?) "
        with self._database.reading() as connection:
            shares = map(Share._make, connection.execute(query + clause, (time.time(), *values)).fetchall())
        return [share._replace(weights=bool(share.weights), traces=bool(share.traces)) for share in shares]

    def _delete(self, upload_id: str) -> None:
        # Hidden first and forgotten last: whatever a crash leaves, the sweep finds.
        try:
            self._hide(upload_id)
        except ViewerError as error:
            if error.code != "disk_full":
                raise
            self._delete_files(upload_id)  # Even to note a deletion, the database needs room.
            self._hide(upload_id)
        self._delete_files(upload_id)
        with self._database.writing() as connection:
            hashes = _hashes_of(connection, upload_id)
            connection.execute("DELETE FROM files WHERE model = ?", (upload_id,))
            connection.execute("DELETE FROM comparisons WHERE model = ?", (upload_id,))
            connection.execute("DELETE FROM models WHERE id = ?", (upload_id,))
            self._blobs.release(connection, hashes)  # Also those that another deletion held until now.

    def _hide(self, upload_id: str) -> None:
        with self._database.writing() as connection:
            connection.execute("UPDATE models SET writer = ? WHERE id = ?", (_writer(), upload_id))
            connection.execute("DELETE FROM shares WHERE model = ?", (upload_id,))

    def _delete_files(self, upload_id: str) -> None:
        shutil.rmtree(self._uploads / upload_id, ignore_errors=True)
        self.edit_reports.delete(upload_id)
        with self._database.writing() as connection:
            self._blobs.release(connection, _hashes_of(connection, upload_id), leaving=upload_id)

    def _select(self, condition: str, *values: str | bytes) -> list[Entry]:
        query = (
            "SELECT id, kind, name, path, opened_at, old, new FROM models "
            f"LEFT JOIN comparisons ON model = id WHERE writer IS NULL AND {condition}"
        )
        with self._database.reading() as connection:
            rows = connection.execute(query, values).fetchall()
        entries = []
        for model_id, kind, name, stored_path, opened_at, old, new in rows:
            path = Path(os.fsdecode(stored_path))
            if kind != "file":
                path = self._uploads / model_id / path
            entry = Entry(model_id, kind, name, path, opened_at)
            entries.append(entry if old is None else self._with_sides(entry, old, new))
        return entries

    def _with_sides(self, entry: Entry, *named: str) -> Entry:
        """Unchanged if one of them was deleted."""
        if entry.kind == "share":
            paths = [self._uploads / entry.id / path for path in named]
            sides = [Entry("", "share", path.name, path, None) for path in paths]
        else:
            sides = [side for model_id in named for side in self._select("id = ?", model_id)]
        return entry._replace(path=sides[1].path, sides=(sides[0], sides[1])) if len(sides) == 2 else entry


def not_shared() -> ViewerError:
    """The same for a link that never was, so that the answer tells nothing."""
    return ViewerError(
        "not_shared",
        "This view is no longer shared. Its link was revoked or has expired. Ask the sender for a new one.",
    )


def _user_data_folder() -> str:
    import platformdirs

    return platformdirs.user_data_dir("viewer", appauthor=False)


def _new_id() -> str:
    return secrets.token_hex(8)


def _hashes_of(connection: sqlite3.Connection, upload_id: str) -> list[str]:
    rows = connection.execute("SELECT sha256 FROM files WHERE model = ?", (upload_id,))
    return [sha256 for (sha256,) in rows]


def _writer() -> str:
    return f"{os.getpid()} {socket.gethostname()}\n{_THIS_RUN}"


def _has_died(writer: str) -> bool:
    import psutil

    process_id, _, host = writer.partition("\n")[0].partition(" ")
    if host != socket.gethostname():
        return False
    return writer != _writer() if int(process_id) == os.getpid() else not psutil.pid_exists(int(process_id))
