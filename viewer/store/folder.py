"""Identify and protect the store's own files. Its folder may also hold files of the user."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

DATABASE = "store.sqlite"
_ID = "[0-9a-f]{16}"
_NAMES = {
    "uploads": rf"{_ID}(\.deleted)?",
    "blobs": "[0-9a-f]{64}|linking",
    "edits": rf"{_ID}\.json",
    "origins": rf"{_ID}\.json",
    "signed-out": "[0-9a-f]{32}",
    "tasks": rf"{_ID}({_ID})?-{_ID}",
}


def own_entries(part: Path) -> list[Path]:
    """List the entries that the store created in one of its subfolders."""
    try:
        return [each for each in part.iterdir() if re.fullmatch(_NAMES[part.name], each.name)]
    except OSError:
        return []


def holds_models(folder: Path) -> bool:
    return any(own_entries(folder / name) for name in ("uploads", "blobs"))


def make_private(folder: Path) -> None:
    """Remove other accounts' access to the store. A subfolder that also holds other files keeps its mode."""
    for name in (DATABASE, f"{DATABASE}-journal"):
        _remove_shared_access(folder / name)
    for part in (folder / name for name in _NAMES):
        with suppress(OSError):
            if part.stat().st_mode & 0o077 and (own := own_entries(part)):
                for each in own:
                    _remove_shared_access(each)
                if len(own) == len(list(part.iterdir())):
                    _remove_shared_access(part)


def private_folder(path: Path) -> None:
    """Create a private folder in one of the store's subfolders, and create that subfolder if needed."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.mkdir(mode=0o700)


def private_opener(path: str, flags: int) -> int:
    """Open a file so that only its owner can read it if it is new. Pass this as `opener` to `open`."""
    return os.open(path, flags, 0o600)


def _remove_shared_access(path: Path) -> None:
    with suppress(OSError):  # A read-only store still opens.
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & ~0o077)
