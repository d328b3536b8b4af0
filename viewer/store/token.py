"""Generate and save the access token of a server that was given none. This needs no database."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FILE_NAME = "token"
"""The name of every file that holds a token ends with this."""
_LONGEST_FILE = 4096
_OF_THIS_PROCESS = secrets.token_hex(24)


class KeptToken(NamedTuple):
    text: str
    file: Path | None
    """The file that holds the token. If it is None, the token is lost when the process ends."""


def store_folder(data_dir: str | Path) -> Path:
    """Return the folder of the store and its token. Without `data_dir`, it is the user's data folder."""
    if not data_dir:
        import platformdirs

        data_dir = platformdirs.user_data_dir("viewer", appauthor=False)
    return Path(data_dir).expanduser().absolute()


def kept_token(folder: Path) -> KeptToken:
    """Read the saved token, or create it on first use.

    If the folder is full or read-only, the token is saved in the temporary folder.
    """
    file, spare = folder / FILE_NAME, _spare_file(folder)
    earlier = ""
    with suppress(OSError):
        earlier = _read_or_write(spare, "") if spare else ""
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        token = _read_or_write(file, earlier or secrets.token_hex(24), trusted=folder.stat().st_uid)
        if spare and earlier:
            with suppress(OSError):
                spare.unlink()
        return KeptToken(token, file)
    if spare:
        with suppress(OSError):
            return KeptToken(_read_or_write(spare, secrets.token_hex(24)), spare)
    return KeptToken(_OF_THIS_PROCESS, None)


def _spare_file(folder: Path) -> Path | None:
    key = hashlib.sha256(os.fsencode(f"{_own_account()} {os.path.realpath(folder)}")).hexdigest()[:16]
    try:
        return Path(tempfile.gettempdir(), f"viewer-{key}.{FILE_NAME}")
    except OSError:
        return None


def _read_or_write(path: Path, new: str, trusted: int | None = None) -> str:
    """Read the token from a file, first writing `new` if the file has none.

    The file must belong to this account or to the account `trusted`.
    """
    with suppress(FileNotFoundError), open(_open(path, os.O_RDONLY, trusted), "rb") as file:
        if token := _first_line(file.read(_LONGEST_FILE)):
            return token
    if not new:
        return ""
    # Processes that start together all append, and all keep the first line. So they need no lock.
    with open(_open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, trusted), "r+b", buffering=0) as file:
        if file.write(line := f"{new}\n".encode()) != len(line):
            file.truncate(0)
            raise OSError(f"{path} has no room for the token")
        file.seek(0)
        content = file.read(_LONGEST_FILE)
        file.truncate(len(content) - len(content.lstrip().partition(b"\n")[2]))
    return _first_line(content)


def _open(path: Path, flags: int, trusted: int | None) -> int:
    """Open a token file. Refuse it if another account owns it, and make it private if others can read it."""
    if trusted is None:  # Anyone can put a link or a pipe in the temporary folder.
        flags |= getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    descriptor = os.open(path, flags | getattr(os, "O_BINARY", 0), 0o600)
    try:
        found = os.fstat(descriptor)
        if found.st_uid not in (_own_account(), trusted):
            raise PermissionError(f"{path} belongs to another account")
        if os.name == "posix" and found.st_mode & 0o077:
            os.fchmod(descriptor, found.st_mode & 0o700)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _first_line(content: bytes) -> str:
    return content.lstrip().partition(b"\n")[0].strip().decode(errors="replace")


def _own_account() -> int:
    """Return this process's user id. On Windows it is 0, like the owner of every file."""
    return os.geteuid() if hasattr(os, "geteuid") else 0
