"""Receive files into the store. They are invisible to other requests until `publish` is called."""

import errno
import hashlib
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE
from viewer.store.blobs import Blobs
from viewer.store.database import Database, unusable
from viewer.store.entry import Entry, Kind, Share
from viewer.store.folder import private_opener
from viewer.store.names import DataFiles, relative_path
from viewer.store.quota import Quota
from viewer.store.records import Records


class Upload:
    def __init__(
        self, upload_id: str, folder: Path, database: Database, blobs: Blobs, quota: Quota, origins: Records
    ) -> None:
        self.id = upload_id
        self.folder = folder
        self.published = False
        self._database = database
        self._blobs = blobs
        self._quota = quota
        self._origins = origins
        self._largest_file: float | None = None
        self._hashes: dict[Path, str] = {}

    @property
    def files(self) -> list[Path]:
        return list(self._hashes)

    def write(self, name: str, chunks: Iterable[bytes]) -> Path:
        """Write a file directly to its final location, and hash it while writing."""
        file = self.folder / relative_path(name)
        digest = hashlib.sha256()
        if self._largest_file is None:
            with self._database.reading() as connection:
                self._largest_file = self._quota.largest_file(connection)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with open(file, "xb", opener=private_opener) as output:
                for chunk in chunks:
                    if output.tell() + len(chunk) > self._largest_file:
                        raise self._quota.refusal()
                    digest.update(chunk)
                    output.write(chunk)
                output.flush()
                os.fsync(output.fileno())
        except (FileExistsError, NotADirectoryError):
            message = f"Two of the files are both named {name!r}. Upload their folder instead, or only one."
            raise ViewerError("bad_name", message) from None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                raise ViewerError("bad_name", f"The path {name[:80]!r}… is too long. Shorten it.") from None
            raise unusable(self.folder.parents[1], error) from error
        self._hashes[file] = digest.hexdigest()
        return file

    def link(self, name: PurePosixPath, other: "Upload", file: Path) -> None:
        """Add a file of another upload under this name, without a copy where there are hard links."""
        place = self.folder / name
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            os.link(file, place)
        except OSError:
            with file.open("rb") as content:
                self.write(str(name), iter(lambda: content.read(MEGABYTE), b""))
        else:
            self._hashes[place] = other._hashes[file]

    def collect(self) -> None:
        """Hash and add the files that a worker wrote to the upload's folder."""
        try:
            for file in filter(Path.is_file, self.folder.rglob("*")):
                with suppress(PermissionError):  # Some file systems have no modes.
                    file.chmod(0o600)
                with file.open("r+b") as content:
                    self._hashes[file] = hashlib.file_digest(content, "sha256").hexdigest()
                    os.fsync(content.fileno())
        except OSError as error:
            raise unusable(self.folder.parents[1], error) from error

    def seal(self) -> None:
        """Record the files, and hard-link them with equal stored files. Call this after the last `write`.

        Any stored copy of the same content that is damaged or missing is repaired.
        """
        with self._database.writing() as connection:
            self._quota.admit(connection, self._hashes)
            rows = [(self.id, self._within(file), sha256) for file, sha256 in self._hashes.items()]
            connection.executemany("INSERT INTO files VALUES (?, ?, ?)", rows)
        with self._database.reading() as connection:
            copies = {sha256: self._copies(connection, sha256) for sha256 in self._hashes.values()}
        # Read outside the transaction, which would keep every other writer waiting.
        damaged = {sha256: self._blobs.damaged(sha256, files) for sha256, files in copies.items()}
        # Recorded first: a crash in between leaves no blob that the sweep cannot find.
        with self._database.writing() as connection:
            for file, sha256 in self._hashes.items():
                to_repair = damaged.pop(sha256, set())
                self._blobs.adopt(file, sha256, to_repair)
                for copy in to_repair and to_repair.intersection(self._copies(connection, sha256)):
                    self._blobs.repair(copy, file)

    def supply(self, owner: str, model: Path, data: DataFiles) -> int:
        """Move files to where a model looks for its missing data, and return how many were moved.

        `owner` is the id of the model's upload, which may be this upload.
        """
        owner_folder = self.folder.with_name(owner)
        names = [PurePosixPath(self._within(file)) for file in self._hashes if file != model]
        moved = 0
        with self._database.writing() as connection:
            # In the model's own upload, a file inside a folder stays where its sender put it.
            for location, name in data.match(names, longer_names=owner != self.id).items():
                file, place = self.folder / name, model.parent / location
                if place in (file, model):
                    continue
                try:
                    place.parent.mkdir(parents=True, exist_ok=True)
                except (FileExistsError, NotADirectoryError):
                    continue
                if place.is_dir():
                    continue
                new = owner, place.relative_to(owner_folder).as_posix()
                replaced = connection.execute("SELECT sha256 FROM files WHERE model = ? AND path = ?", new)
                replaced_hashes = [sha256 for (sha256,) in replaced]
                connection.execute(
                    "UPDATE OR REPLACE files SET model = ?, path = ? WHERE model = ? AND path = ?",
                    (*new, self.id, self._within(file)),
                )
                file.replace(place)
                del self._hashes[file]
                self._blobs.release(connection, replaced_hashes)
                moved += 1
        return moved

    def publish(self, model: Path, kind: Kind = "upload", together: Sequence[str] = ()) -> Entry:
        """Make the upload visible. `together` has the ids of all the uploads that were sent with it."""
        entry = Entry(self.id, kind, model.name, model, time.time())
        self._origins.write(self.id, {"created": entry.opened_at, "together": together})
        with self._database.writing() as connection:
            connection.execute(
                "UPDATE models SET kind = ?, name = ?, path = ?, opened_at = ?, writer = NULL WHERE id = ?",
                (kind, entry.name, os.fsencode(self._within(model)), entry.opened_at, self.id),
            )
        self.published = True
        return entry

    def publish_shared(self, model: Path, share: Share, source: Entry, old: Path | None = None) -> None:
        """Publish the snapshot of `source` and its link in one transaction.

        With `old`, it is a comparison.
        """
        sources = source.sides or (source,)
        self._origins.write(self.id, {"models": [each.id for each in sources]})
        with self._database.writing() as connection:
            query = "SELECT 1 FROM models WHERE id = ? AND writer IS NULL"
            for each in sources:  # Deleting a source revokes its links, but could not have seen this new one.
                if each.kind == "upload" and not connection.execute(query, (each.id,)).fetchone():
                    raise ViewerError("closed", f"{each.name} was deleted meanwhile, so no link was made.")
            if old is not None:
                sides = self._within(old), self._within(model)
                connection.execute("INSERT INTO comparisons VALUES (?, ?, ?)", (self.id, *sides))
            connection.execute(
                "UPDATE models SET kind = 'share', name = ?, path = ?, writer = NULL WHERE id = ?",
                (share.name, os.fsencode(self._within(model)), self.id),
            )
            connection.execute("INSERT INTO shares VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (self.id, *share))
        self.published = True

    def _copies(self, connection: sqlite3.Connection, sha256: str) -> list[Path]:
        """List the files of published uploads and snapshots that have this content."""
        query = (
            "SELECT id, files.path FROM files JOIN models ON id = model WHERE sha256 = ? AND writer IS NULL"
        )
        return [self.folder.with_name(owner) / path for owner, path in connection.execute(query, (sha256,))]

    def _within(self, file: Path) -> str:
        return file.relative_to(self.folder).as_posix()
