"""Give ids to files that are served in place and to comparisons.

Both work on a full disk, as nothing is copied.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from viewer.errors import ViewerError
from viewer.store.database import Database
from viewer.store.entry import Entry, Kind, new_id
from viewer.store.names import printable


class InPlace:
    """Registers files and comparisons. `select` returns the entries whose rows meet an SQL condition."""

    def __init__(self, folder: Path, database: Database, select: Callable[..., list[Entry]]) -> None:
        self._folder = folder
        self._database = database
        self._select = select
        self.unsaved: dict[str, Entry] = {}
        """The entries that a full or read-only store could not record, by id."""

    def files(self, paths: Iterable[Path]) -> list[Entry]:
        files = [self._entry("file", printable(path.name), path) for path in paths]
        self._try_to_save(files)
        return [self._saved_or(each, "kind = 'file' AND path = ?", os.fsencode(each.path)) for each in files]

    def comparison(self, old: Entry, new: Entry) -> Entry:
        entry = self._entry("comparison", f"{old.name} → {new.name}", new.path, (old, new))
        self._try_to_save([entry])
        same_pair = "id IN (SELECT model FROM comparisons WHERE old = ? AND new = ?)"
        return self._saved_or(entry, same_pair, old.id, new.id)

    def save(self, entries: list[Entry]) -> None:
        """Record the entries that do not have a row yet."""
        pair = "SELECT 1 FROM comparisons WHERE old = ? AND new = ?"
        insert = "INSERT OR IGNORE INTO models VALUES (?, ?, ?, ?, NULL, NULL)"
        with self._database.writing() as connection:
            for entry in entries:
                for file in (each for each in entry.sides or (entry,) if each.kind == "file"):
                    connection.execute(insert, (file.id, file.kind, file.name, os.fsencode(file.path)))
                ids = [side.id for side in entry.sides or ()]
                if ids and not connection.execute(pair, ids).fetchone():
                    connection.execute(insert, (entry.id, entry.kind, entry.name, b""))
                    connection.execute("INSERT INTO comparisons VALUES (?, ?, ?)", (entry.id, *ids))

    def _entry(self, kind: Kind, name: str, path: Path, sides: tuple[Entry, Entry] | None = None) -> Entry:
        """Create an entry with a deterministic id, so that its URL survives a restart without a row."""
        parts: list[str | Path] = [side.id for side in sides] if sides else [path]
        model_id = hashlib.sha256(b"\0".join(map(os.fsencode, [self._folder, *parts]))).hexdigest()[:16]
        return Entry(model_id, kind, name, path, None, sides)

    def _try_to_save(self, entries: list[Entry]) -> None:
        """Record the entries if possible.

        Each gets a random id, unless its deterministic id is already in use.
        """
        with suppress(ViewerError):
            self.save([each if each.id in self.unsaved else each._replace(id=new_id()) for each in entries])

    def _saved_or(self, entry: Entry, condition: str, *values: str | bytes) -> Entry:
        saved = self._select(condition, *values)
        return saved[0] if saved else self.unsaved.setdefault(entry.id, entry)
