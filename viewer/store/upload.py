"""Files on their way into the store. Nobody sees them until `publish`."""

import errno
import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from viewer.errors import ViewerError
from viewer.store.blobs import Blobs
from viewer.store.data_files import DataFiles
from viewer.store.database import Database, unusable
from viewer.store.entry import Entry, Kind
from viewer.store.names import relative_path
from viewer.store.quota import Quota
from viewer.store.share import Share


class Upload:
    def __init__(self, upload_id: str, folder: Path, database: Database, blobs: Blobs, quota: Quota) -> None:
        self.id = upload_id
        self.folder = folder
        self.published = False
        self._database = database
        self._blobs = blobs
        self._quota = quota
        self._largest_file: float | None = None
        self._hashes: dict[Path, str] = {}

    @property
    def files(self) -> list[Path]:
        return list(self._hashes)

    def write(self, name: str, chunks: Iterable[bytes]) -> Path:
        """Writes a file straight to its final place, hashing it on the way."""
        file = self.folder / relative_path(name)
        digest = hashlib.sha256()
        if self._largest_file is None:
            with self._database.reading() as connection:
                self._largest_file = self._quota.largest_file(connection)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("xb") as output:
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

    def collect(self) -> None:
        """Takes in the files that a worker wrote to the folder."""
        try:
            for file in filter(Path.is_file, self.folder.rglob("*")):
                digest = hashlib.sha256()
                with file.open("r+b") as content:
                    while chunk := content.read(1 << 20):
                        digest.update(chunk)
                    os.fsync(content.fileno())
                self._hashes[file] = digest.hexdigest()
        except OSError as error:
            raise unusable(self.folder.parents[1], error) from error

    def seal(self) -> None:
        """Records the files and shares their bytes with equal ones. Call it after the last `write`."""
        with self._database.writing() as connection:
            self._quota.admit(connection, self._hashes)
            rows = [(self.id, self._within(file), sha256) for file, sha256 in self._hashes.items()]
            connection.executemany("INSERT INTO files VALUES (?, ?, ?)", rows)
        # Recorded first: a crash in between leaves no blob that the sweep cannot find.
        with self._database.writing():
            for file, sha256 in self._hashes.items():
                self._blobs.adopt(file, sha256)

    def supply(self, owner: str, model: Path, data: DataFiles) -> int:
        """Moves files to where a model looks for its missing data, and returns how many.

        `owner` is the id of the model's upload, which may be this one.
        """
        owner_folder = self.folder.with_name(owner)
        names = [PurePosixPath(self._within(file)) for file in self._hashes if file != model]
        moved = 0
        with self._database.writing() as connection:
            # In the model's own upload, a file in a folder is where its sender put it.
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

    def publish(self, model: Path, kind: Kind = "upload") -> Entry:
        entry = Entry(self.id, kind, model.name, model, time.time())
        with self._database.writing() as connection:
            connection.execute(
                "UPDATE models SET kind = ?, name = ?, path = ?, opened_at = ?, writer = NULL WHERE id = ?",
                (kind, entry.name, os.fsencode(self._within(model)), entry.opened_at, self.id),
            )
        self.published = True
        return entry

    def publish_shared(self, model: Path, share: Share, old: Path | None = None) -> None:
        """The snapshot and its link come to be together. With `old`, it is of a comparison."""
        with self._database.writing() as connection:
            if old is not None:
                sides = self._within(old), self._within(model)
                connection.execute("INSERT INTO comparisons VALUES (?, ?, ?)", (self.id, *sides))
            connection.execute(
                "UPDATE models SET kind = 'share', name = ?, path = ?, writer = NULL WHERE id = ?",
                (share.name, os.fsencode(self._within(model)), self.id),
            )
            connection.execute("INSERT INTO shares VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (self.id, *share))
        self.published = True

    def _within(self, file: Path) -> str:
        return file.relative_to(self.folder).as_posix()
