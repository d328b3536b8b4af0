"""The sessions of browsers that signed out. Each is an empty file, which every server of the store sees."""

import os
import time
from contextlib import suppress
from pathlib import Path

from viewer.store.database import unusable
from viewer.store.folder import own_entries

SESSION_SECONDS = 30 * 24 * 3600
"""How long a cookie is valid."""


class EndedSessions:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __contains__(self, session: str) -> bool:
        return os.path.lexists(self._folder / session)

    def add(self, session: str) -> None:
        for file in own_entries(self._folder):
            with suppress(OSError):
                if time.time() - file.stat().st_mtime > 2 * SESSION_SECONDS:
                    file.unlink()
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / session).touch(0o600)
        except OSError as error:
            raise unusable(self._folder.parent, error) from error
