"""The private folder that holds the records of addresses and the block cache."""

from __future__ import annotations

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
