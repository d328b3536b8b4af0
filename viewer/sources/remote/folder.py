"""The private folder that holds the records of addresses, the block cache and cached responses."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from viewer.sources.members import file_of

RECORDS = "by-address"


def cache_folder() -> Path:
    if chosen := os.environ.get("VIEWER_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    # On Windows, the cache folder of the name "viewer" lies inside the store.
    return platformdirs.user_cache_path("viewer-addresses", appauthor=False)


def is_remote(path: Path) -> bool:
    """Return whether a path stands for an address, or for a member of an archive at an address."""
    if RECORDS not in path.parts:
        return False
    return file_of(path).parent.parent.resolve() == (cache_folder() / RECORDS).resolve()


def write_private(path: Path, data: bytes) -> None:
    """Replace a file in one step. Only its owner may enter its folder and the one above."""
    import tempfile

    path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.parent.mkdir(0o700, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def trim(root: Path, size: int, smallest: int = 0) -> None:
    """Delete the least recently used files until the rest fit. Each counts as at least `smallest` bytes."""
    files = []
    for file in root.glob("*/*"):
        with contextlib.suppress(OSError):
            status = file.stat()
            files.append((status.st_mtime_ns, max(status.st_size, smallest), file))
    excess = sum(length for _, length, _ in files) - size
    for _, length, file in sorted(files):
        if excess <= 0:
            return
        excess -= length
        with contextlib.suppress(OSError):
            file.unlink()
            file.parent.rmdir()  # This fails unless it was the last file.
