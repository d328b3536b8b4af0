"""The store's tables, its format version and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from viewer.errors import ViewerError, is_disk_full, no_room

_FORMAT_1 = (
    """CREATE TABLE models (
        id TEXT PRIMARY KEY,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        path BLOB NOT NULL,  -- Absolute for a file, else within the upload's folder.
        opened_at REAL,
        writer TEXT          -- Process and host, until an upload is complete.
    )""",
    "CREATE UNIQUE INDEX one_id_a_path ON models (path) WHERE kind = 'file'",
    """CREATE TABLE files (
        model TEXT NOT NULL,
        path TEXT NOT NULL,
        sha256 TEXT NOT NULL,
        PRIMARY KEY (model, path)
    )""",
    "CREATE INDEX files_by_content ON files (sha256)",
    """CREATE TABLE comparisons (
        model TEXT PRIMARY KEY,
        old TEXT NOT NULL,  -- The id of a model, or for a snapshot a path within its folder.
        new TEXT NOT NULL
    )""",
    """CREATE TABLE shares (
        model TEXT NOT NULL UNIQUE,  -- The snapshot.
        secret TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        note TEXT NOT NULL,
        view TEXT NOT NULL,
        weights INTEGER NOT NULL,
        traces INTEGER NOT NULL,
        created REAL NOT NULL,
        expires REAL
    )""",
)
MIGRATIONS: list[tuple[str, ...]] = [_FORMAT_1]
"""The statements that lead from each format to the next, the first from nothing. Only ever append."""


class Database:
    """Opens a connection for each use, so that threads and forked processes share nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self.reading() as connection:
            found = _format(connection)
        if found < (latest := len(MIGRATIONS)):
            with self.writing() as connection:
                if (found := _format(connection)) < latest:
                    for statement in chain.from_iterable(MIGRATIONS[found:]):
                        connection.execute(statement)
                    connection.execute(f"PRAGMA user_version = {latest}")
        if found > latest:
            raise ViewerError(
                "store",
                f"The store in {folder} has format {found}, and this viewer knows formats up to {latest}. "
                "Upgrade viewer, or choose another folder with --data-dir.",
            )

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            # No write-ahead log: it does not work in a home folder on a network drive.
            connection = sqlite3.connect(self._folder / "store.sqlite", timeout=30, isolation_level=None)
            with closing(connection):
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise unusable(self._folder, error) from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction. It is also the lock, across processes, on the store's files."""
        with self.reading() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")


def unusable(folder: Path, error: Exception) -> ViewerError:
    if is_disk_full(error):
        return no_room(f"The disk of the store in {folder}")
    cause = getattr(error, "strerror", None) or error
    return ViewerError(
        "store",
        f"The store in {folder} cannot be used: {cause}. Fix that, or choose another with --data-dir.",
    )


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
