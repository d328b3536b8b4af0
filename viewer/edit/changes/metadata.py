"""The model's own description."""

from __future__ import annotations

from viewer.edit.changes.change import Change, Report, refusal
from viewer.edit.draft import Draft


class SetMetadata(Change, tag="set_metadata"):
    key: str
    value: str

    def apply(self, draft: Draft, report: Report) -> None:
        if not self.key:
            raise refusal("A metadata entry needs a key.")
        entries = draft.proto.metadata_props
        for entry in [each for each in entries if each.key == self.key] or [entries.add(key=self.key)]:
            entry.value = self.value
        report.done.append(f"Set the metadata entry {self.key}.")
