"""Tells whether a model's files have changed, from their metadata alone. No model is loaded."""

from pathlib import Path

Stamp = tuple[int, ...] | None
"""A file's size, times and inode, or None if the file is missing."""
Stamps = dict[tuple[str, bool], Stamp]
"""The stamp of each file, by its path and whether it is in the store."""


def stamp_of(file: str, is_stored: bool) -> Stamp:
    try:
        status = Path(file).stat()
    except (OSError, ValueError):
        return None
    # A stored file's ctime changes whenever an identical upload is hard-linked to it.
    return status.st_size, status.st_mtime_ns, 0 if is_stored else status.st_ctime_ns, status.st_ino


def are_current(stamps: Stamps) -> bool:
    """Return whether none of the files has changed, appeared or disappeared."""
    return all(stamp_of(*file) == stamp for file, stamp in stamps.items())


def revision_of(stamps: Stamps) -> str:
    """Hash the stamps. Only numbers are hashed, so every process gets the same text."""
    return f"{hash(tuple(stamp or () for stamp in stamps.values())) % 2**64:x}"
