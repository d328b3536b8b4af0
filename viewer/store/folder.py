"""What belongs to the store within its folder, which may hold the user's own files too."""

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
    "tasks": rf"{_ID}({_ID})?-{_ID}",
}


def own_entries(part: Path) -> list[Path]:
    """What the store has put in one of its subfolders."""
    try:
        return [each for each in part.iterdir() if re.fullmatch(_NAMES[part.name], each.name)]
    except OSError:
        return []


def holds_models(folder: Path) -> bool:
    return any(own_entries(folder / name) for name in ("uploads", "blobs"))


def make_private(folder: Path) -> None:
    """Closes the store to other accounts. A subfolder that holds anything else keeps its mode."""
    for name in (DATABASE, f"{DATABASE}-journal"):
        _close(folder / name)
    for part in (folder / name for name in _NAMES):
        with suppress(OSError):
            if part.stat().st_mode & 0o077 and (own := own_entries(part)):
                for each in own:
                    _close(each)
                if len(own) == len(list(part.iterdir())):
                    _close(part)


def private_folder(path: Path) -> None:
    """Makes a folder in one of the store's subfolders, and that too if need be."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.mkdir(mode=0o700)


def private_opener(path: str, flags: int) -> int:
    """For `open`: only its owner can read a new file."""
    return os.open(path, flags, 0o600)


def _close(path: Path) -> None:
    with suppress(OSError):  # A read-only store still opens.
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & ~0o077)
