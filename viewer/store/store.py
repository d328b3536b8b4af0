"""The models that links can name: files served in place, uploads and samples."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from viewer.errors import ViewerError
from viewer.store.blobs import Blobs, has_content
from viewer.store.database import Database, unusable
from viewer.store.deletions import Deletions, has_died, this_writer
from viewer.store.drafts import DRAFT_ID, DraftRecords
from viewer.store.ended_sessions import EndedSessions
from viewer.store.entry import SECRET_LENGTH, Entry, Share, new_id
from viewer.store.folder import make_private, private_folder
from viewer.store.in_place import InPlace
from viewer.store.names import printable
from viewer.store.quota import Quota
from viewer.store.records import Records
from viewer.store.token import store_folder
from viewer.store.upload import Upload

_REOPENED_AFTER_SECONDS = 60


class Store:
    def __init__(self, folder: str | Path = "", quota_mb: int = 0) -> None:
        self.folder = store_folder(folder)
        make_private(self.folder)
        self._database = Database(self.folder)
        self._blobs = Blobs(self.folder / "blobs")
        self._uploads = self.folder / "uploads"
        self.tasks = self.folder / "tasks"
        """The folder that holds a subfolder named `MODEL-ID` for each run or profile."""
        self.edit_reports = Records(self.folder / "edits")
        self.drafts = DraftRecords(self.folder / "drafts")
        self.ended_sessions = EndedSessions(self.folder / "signed-out")
        self._origins = Records(self.folder / "origins")
        records = self.edit_reports, self._origins
        self._deletions = Deletions(self._uploads, self._database, self._blobs, records)
        self._in_place = InPlace(self.folder, self._database, self._select)
        self._quota = Quota(self._uploads, quota_mb)

    def check(self) -> None:
        """Raise ViewerError if the database is missing or damaged."""
        self._database.check()

    def register(self, paths: Iterable[Path]) -> list[Entry]:
        """Give each file an id, which is the same every time. The content is not read."""
        return self._in_place.files(paths)

    def get(self, model_id: str) -> Entry:
        """Look up a model by id.

        A shared snapshot is looked up by the secret of its link, while that is valid.
        """
        if DRAFT_ID.fullmatch(model_id):
            raise ViewerError(
                "is_draft",
                "This needs a file, and the edits are not written yet. Download the edited model and use "
                "that copy, or discard the edits.",
            )
        if len(model_id) == SECRET_LENGTH:
            if self.share(model_id) and (snapshot := self.snapshot(model_id)):
                return snapshot
            # The error is the same for a link that never existed, so it reveals nothing.
            raise ViewerError(
                "not_shared",
                "This view is no longer shared. Its link was revoked or has expired. "
                "Ask the sender for a new one.",
            )
        for entry in self._named(model_id):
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

    def model_or_draft(self, model_id: str) -> Entry:
        """Look up an id for a route that can answer for a draft too."""
        if found := DRAFT_ID.fullmatch(model_id):
            return self.get(found[1])._replace(draft=self.drafts.file_of(model_id))
        return self.get(model_id)

    def comparison(self, old: Entry, new: Entry) -> Entry:
        """Return the comparison of two models.

        A pair always gets the same entry, and neither model is copied.
        """
        return self.get(self._in_place.comparison(old, new).id)

    def comparisons_of(self, entry: Entry) -> list[Entry]:
        saved = self._select("id IN (SELECT model FROM comparisons WHERE ? IN (old, new))", entry.id)
        unsaved = [*self._in_place.unsaved.values()]
        return saved + [each for each in unsaved if entry.id in (side.id for side in each.sides or ())]

    def share(self, secret: str) -> Share | None:
        """Look up a share link, or return None if it is unknown, revoked or expired."""
        if len(secret) != SECRET_LENGTH:
            return None
        return next(iter(self._live_shares("AND secret = ?", printable(secret))), None)

    def shares(self) -> list[Share]:
        return self._live_shares("ORDER BY created DESC")

    def expired(self) -> list[str]:
        """List the secrets of the expired links whose snapshots are not deleted yet."""
        with self._database.reading() as connection:
            rows = connection.execute("SELECT secret FROM shares WHERE expires <= ?", (time.time(),))
            return [secret for (secret,) in rows]

    def snapshot(self, secret: str) -> Entry | None:
        """Look up the snapshot of a share link, even if the link has expired."""
        found = self._select("id = (SELECT model FROM shares WHERE secret = ?)", secret)
        return found[0]._replace(id=secret) if found else None

    def origin(self, entry: Entry) -> dict[str, Any]:
        """Return where an entry came from: `{created}` for an upload, or `{models}` (ids) for a snapshot.

        Entries from older versions give `{}`.
        """
        return self._origins.read(self._stored_id(entry)) or {}

    def folder_of(self, entry: Entry) -> str:
        """Return the folder that a file is in, or that an upload was in when it was sent."""
        if entry.kind == "file":
            return printable(str(entry.path.parent))
        inside = entry.path.relative_to(self._uploads).parts[1:-1] if entry.kind == "upload" else ()
        return printable("/".join(inside))

    def hashes(self, entry: Entry) -> dict[Path, str]:
        """Return the recorded SHA-256 of each file of an upload or a snapshot."""
        owner = self._stored_id(entry)
        with self._database.reading() as connection:
            rows = connection.execute("SELECT path, sha256 FROM files WHERE model = ?", (owner,))
            return {self._uploads / owner / path: sha256 for path, sha256 in rows}

    def verify(self, entry: Entry) -> None:
        """Read all stored files of an entry, and raise ViewerError if one differs from what was uploaded."""
        for side in entry.sides or (entry,):
            for file, sha256 in ({} if side.kind == "file" else self.hashes(side)).items():
                if not has_content(file, sha256):
                    raise ViewerError(
                        "store",
                        f"The stored copy of {printable(file.name)} is damaged or missing. "
                        "Upload the good file again, which repairs it.",
                    )

    def recent(self) -> list[Entry]:
        opened = self._select("opened_at IS NOT NULL ORDER BY opened_at DESC")
        return [entry for entry in opened if entry.kind != "comparison" or entry.sides]

    def sample(self, file_name: str, sha256: str) -> Entry | None:
        same_content = "id IN (SELECT model FROM files WHERE sha256 = ?)"
        found = self._select(f"kind = 'sample' AND name = ? AND {same_content}", file_name, sha256)
        return found[0] if found else None

    def same_upload(self, upload: Upload, model: Path) -> Entry | None:
        """Find a published upload of this model with the same files, under the same names."""

        def files(entry: Entry) -> dict[Path, str]:
            return {
                file.relative_to(self._uploads / entry.id): sha for file, sha in self.hashes(entry).items()
            }

        new, path = files(Entry(upload.id, "upload", "", model, None)), model.relative_to(upload.folder)
        namesakes = self._select("kind = 'upload' AND path = ?", os.fsencode(path.as_posix()))
        return next((entry for entry in namesakes if files(entry) == new), None)

    def mark_opened(self, entry: Entry) -> None:
        if entry.kind == "share":
            return
        now = time.time()
        if entry.id in self._in_place.unsaved:
            self._in_place.save([entry])
        if entry.opened_at is None or now - entry.opened_at > _REOPENED_AFTER_SECONDS:
            with self._database.writing() as connection:
                connection.execute("UPDATE models SET opened_at = ? WHERE id = ?", (now, entry.id))

    def remove(self, entry: Entry) -> None:
        """Delete an upload.

        A file or a comparison is only removed from the recent models, and its links still work.
        """
        for each in (entry, *self.comparisons_of(entry)):
            for task in self.tasks.glob(f"{each.id}-*"):
                shutil.rmtree(task, ignore_errors=True)
            if entry.kind not in ("file", "comparison"):
                self._in_place.unsaved.pop(each.id, None)
        if entry.kind in ("file", "comparison"):
            with self._database.writing() as connection:
                connection.execute("UPDATE models SET opened_at = NULL WHERE id = ?", (entry.id,))
        else:
            self.drafts.delete_for(entry)
            self._deletions.delete(self._stored_id(entry))

    @contextmanager
    def upload(self) -> Iterator[Upload]:
        """Start an upload. Its files are deleted on exit unless it was published inside the block."""
        upload_id = new_id()
        with self._database.writing() as connection:
            connection.execute(
                "INSERT INTO models VALUES (?, 'upload', '', x'', NULL, ?)", (upload_id, this_writer())
            )
        folder = self._uploads / upload_id
        upload = Upload(upload_id, folder, self._database, self._blobs, self._quota, self._origins)
        try:
            try:
                private_folder(folder)
            except OSError as error:
                raise unusable(self.folder, error) from error
            self._finish_deletions()
            yield upload
        finally:
            if not upload.published:
                with suppress(ViewerError):  # It stays hidden, and a later sweep finds it.
                    self._deletions.delete(upload_id)

    def sweep(self, *, own: bool = False) -> None:
        """Delete expired links and the unfinished uploads of dead processes.

        With `own`, delete the unfinished uploads of this process too.
        """
        with self._database.reading() as connection:
            unfinished = connection.execute("SELECT id, writer FROM models WHERE writer NOT NULL").fetchall()
        for upload_id, writer in unfinished:
            if (own and writer == this_writer()) or has_died(writer):
                with suppress(ViewerError):  # A server can start without this.
                    self._deletions.delete(upload_id)
        self._finish_deletions()
        for snapshot in filter(None, map(self.snapshot, self.expired())):
            with suppress(ViewerError):
                self.remove(snapshot)

    def _finish_deletions(self) -> None:
        for upload_id in self._deletions.pending():
            with suppress(ViewerError):
                self._deletions.delete(upload_id)

    def _stored_id(self, entry: Entry) -> str:
        """Return the name of an entry's folder.

        For a snapshot this differs from `entry.id`, which is its secret.
        """
        return entry.path.relative_to(self._uploads).parts[0]

    def _live_shares(self, clause: str, *values: str) -> list[Share]:
        query = (
            f"SELECT model, {', '.join(Share._fields)} FROM shares WHERE (expires IS NULL OR expires > ?) "
        )
        with self._database.reading() as connection:
            rows = connection.execute(query + clause, (time.time(), *values)).fetchall()
        shares = [Share(*fields) for model, *fields in rows if not self._deletions.is_pending(model)]
        return [share._replace(weights=bool(share.weights), traces=bool(share.traces)) for share in shares]

    def _select(self, condition: str, *values: str | bytes) -> list[Entry]:
        query = (
            "SELECT id, kind, name, path, opened_at, old, new FROM models "
            f"LEFT JOIN comparisons ON model = id WHERE writer IS NULL AND {condition}"
        )
        with self._database.reading() as connection:
            rows = connection.execute(query, values).fetchall()
        entries = []
        for model_id, kind, name, stored_path, opened_at, old, new in rows:
            if self._deletions.is_pending(model_id):
                continue
            path = Path(os.fsdecode(stored_path))
            if kind != "file":
                path = self._uploads / model_id / path
            entry = Entry(model_id, kind, name, path, opened_at)
            entries.append(entry if old is None else self._with_sides(entry, old, new))
        return entries

    def _named(self, model_id: str) -> list[Entry]:
        """Return the entry with this id as a list of at most one. Snapshots are never returned."""
        unsaved = self._in_place.unsaved.get(model_id)
        return self._select("id = ? AND kind != 'share'", model_id) or ([unsaved] if unsaved else [])

    def _with_sides(self, entry: Entry, *named: str) -> Entry:
        """Attach the two compared models to an entry.

        If one of them was deleted, return the entry unchanged.
        """
        if entry.kind == "share":
            paths = [self._uploads / entry.id / path for path in named]
            sides = [Entry("", "share", path.name, path, None) for path in paths]
        else:
            sides = [side for model_id in named for side in self._named(model_id)]
        return entry._replace(path=sides[1].path, sides=(sides[0], sides[1])) if len(sides) == 2 else entry
