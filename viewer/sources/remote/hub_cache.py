"""Find a file that huggingface_hub has downloaded. Its cache is only ever read."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from viewer.sources.files import DataFile, ExternalFiles
from viewer.sources.remote.addresses import hub_home, hub_place

_COMMIT = re.compile(r"[0-9a-f]{40}")


class Downloaded(NamedTuple):
    commit: str
    file: DataFile


def downloaded(url: str, commit: str = "") -> Downloaded | None:
    """Return the file of a Hub URL at a commit, or else at the one that its revision last stood for."""
    if not (place := hub_place(url)):
        return None
    root = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or hub_home() / "hub"
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        repository = (
            Path(os.path.expandvars(root)).expanduser() / f"{place.type}s--{place.name.replace('/', '--')}"
        )
        if not _COMMIT.fullmatch(commit := commit or place.revision):
            commit = (repository / "refs" / commit).read_text("ascii").strip()
        if _COMMIT.fullmatch(commit):
            file = ExternalFiles(repository / "snapshots" / commit, confine=False).find(place.file)
            return Downloaded(commit, file) if isinstance(file, DataFile) else None
    return None
