"""Keeps the list of edits of each draft, so that its id still opens after a restart."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from viewer.errors import ViewerError
from viewer.store.entry import Entry
from viewer.store.records import Records

DRAFT_ID = re.compile(r"([0-9a-f]{16})-[0-9a-f]{16}")
"""The original's id, and a digest of the record. A record therefore never changes."""

_MOST_FOR_A_MODEL = 200


class DraftRecords(Records):
    def add(self, original: Entry, edits: list[Any], revision: str) -> str:
        """Record the edits of this revision of the original, and return the draft's id."""
        record = {"edits": edits, "revision": revision}
        draft_id = f"{original.id}-{hashlib.sha256(json.dumps(record).encode()).hexdigest()[:16]}"
        if self.read(draft_id) is None:
            self.write(draft_id, record)
        with suppress(OSError):
            self._file(draft_id).touch()
        self.delete_for(original, keep=_MOST_FOR_A_MODEL)
        return draft_id

    def file_of(self, draft_id: str) -> Path:
        if not (file := self._file(draft_id)).is_file():
            message = "This list of edits is no longer kept. Open the original and make the edits again."
            raise ViewerError("no_such_model", message)
        return file

    def delete_for(self, original: Entry, keep: int = 0) -> None:
        """Delete a model's drafts, except the `keep` that were used last."""
        with suppress(OSError):
            files = sorted(self._folder.glob(f"{original.id}-*"), key=lambda file: -file.stat().st_mtime_ns)
            for file in files[keep:]:
                file.unlink()
