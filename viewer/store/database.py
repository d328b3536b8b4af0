"""The store's tables, its format version and its transactions."""

import errno
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from viewer.errors import ViewerError, file_size_limit, is_disk_full, no_room
from viewer.store.folder import DATABASE, holds_models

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
"""The SQL statements that migrate each format to the next, starting from an empty database. Only append."""


_RESTORE = (
    f"Nothing was deleted. Restore {DATABASE}, or the whole folder, from a backup. Without one, move the "
    "folder away or choose another with --data-dir, then upload the models again from its uploads folder."
)
_PROBE_BYTES = 1 << 16


class Database:
    """Opens a connection for each use, so that threads and forked processes share nothing.

    If a new database cannot be created, on a full or read-only disk, it reads as empty. Each write tries to
    create it again.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / DATABASE
        self._is_made = False
        found = self._stored_format()
        try:
            self._make(found)
        except ViewerError as error:
            if found or not (error.code == "disk_full" or _is_read_only(error.__cause__)):
                raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        self._is_made = self._is_made or self._stored_format() > 0
        with self._connection() if self._is_made else closing(_empty()) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction. It also locks the store's files against other processes."""
        if not self._is_made:
            self._make(self._stored_format())
        with self._transaction() as connection:
            yield connection

    def check(self) -> None:
        """Raise ViewerError unless the database exists and all its tables and indexes are intact."""
        if not self._is_made:
            self._make(self._stored_format())
        with self._connection() as connection, closing(_empty()) as expected:
            if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise _damaged(self._folder, "is damaged")
            if _columns(expected) - _columns(connection):
                raise _damaged(self._folder, "lacks a table or a column")

    def _stored_format(self) -> int:
        """Return the store's format version, or 0 for a new store."""
        if found := self._read_format():
            return found
        # Read again, since another process may have made the store and filled it meanwhile.
        if holds_models(self._folder) and not (found := self._read_format()):
            state = "empty" if self._file.exists() else "missing"
            raise _damaged(self._folder, f"is {state}, though the folder holds uploads or links")
        return found

    def _read_format(self) -> int:
        try:
            self._file.stat()
        except FileNotFoundError:
            return 0
        except OSError as error:
            raise unusable(self._folder, error) from error
        with self._connection() as connection:
            return _format(connection)

    def _make(self, found: int) -> None:
        """Create or migrate the tables."""
        if found < (latest := len(MIGRATIONS)):
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with suppress(FileExistsError):  # SQLite would let other accounts read it.
                    self._file.touch(0o600, exist_ok=False)
            except OSError as error:
                raise unusable(self._folder, error) from error
            with self._transaction() as connection:
                if (found := _format(connection)) < latest:
                    for statement in chain.from_iterable(MIGRATIONS[found:]):
                        connection.execute(statement)
                    connection.execute(f"PRAGMA user_version = {latest}")
        if found > latest:
            raise ViewerError(
                "store",
                f"The store in {self._folder} has format {found}, and this viewer knows formats up to "
                f"{latest}. Upgrade viewer, or choose another folder with --data-dir.",
            )
        self._is_made = True

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # mode=rw stops SQLite from recreating a lost file.
        address = f"file:{quote(os.fsencode(self._file), safe='')}?mode=rw"
        try:
            # No write-ahead log: it does not work in a home folder on a network drive.
            with closing(sqlite3.connect(address, timeout=30, isolation_level=None, uri=True)) as connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            if isinstance(error, sqlite3.Error) and not os.path.lexists(self._file):
                raise _damaged(self._folder, "is missing") from error
            raise unusable(self._folder, error) from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            # Past the limit SQLite could neither finish nor roll back, and then nobody could read.
            limit = file_size_limit()
            if connection.total_changes and limit is not None and limit < self._file.stat().st_size:
                raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
            connection.execute("COMMIT")


def unusable(folder: Path, error: Exception) -> ViewerError:
    name = getattr(error, "sqlite_errorname", "")
    if is_disk_full(error) or (name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")) and _is_full(folder)):
        return no_room(f"The disk of the store in {folder}")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or str(error).startswith("no such "):
        return _damaged(folder, f"is damaged ({error})")
    cause = getattr(error, "strerror", None) or error
    return ViewerError(
        "store",
        f"The store in {folder} cannot be used: {cause}. Fix that, or choose another with --data-dir.",
    )


def _damaged(folder: Path, state: str) -> ViewerError:
    return ViewerError("store", f"The store in {folder} cannot be used: its {DATABASE} {state}. {_RESTORE}")


def _is_full(folder: Path) -> bool:
    """Test for a full disk with a trial write.

    SQLite reports a quota or `ulimit -f` as a generic I/O error.
    """
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.seek((folder / DATABASE).stat().st_size)
            probe.write(bytes(_PROBE_BYTES))
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        return is_disk_full(error)
    return False


def _is_read_only(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_READONLY")


def _empty() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    for statement in chain.from_iterable(MIGRATIONS):
        connection.execute(statement)
    return connection


def _columns(connection: sqlite3.Connection) -> set[tuple[str, str]]:
    query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    return set(connection.execute(query))


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
