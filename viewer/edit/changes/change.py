"""What every edit is: a plain description that can apply itself to a draft."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import msgspec

from viewer.errors import ViewerError
from viewer.terminal import terminal_text

if TYPE_CHECKING:
    from viewer.edit.draft import Draft


class EditReport(msgspec.Struct):
    done: list[str] = []
    """Plain sentences, in the order of the edits."""
    warnings: list[str] = []
    files: list[str] = []
    verdict: Literal["verified", "incomplete", "faulty", "skipped"] = "skipped"
    """Incomplete: a check could not be made. Faulty: the copy fails one, and is written all the same."""
    verification: list[str] = []
    """Sentences on what was checked, and on what could not be."""
    bytes_before: int = 0
    bytes_after: int = 0
    size: str = ""
    """Those two, as a sentence."""


class Edit(msgspec.Struct, tag_field="edit", forbid_unknown_fields=True):
    """As JSON, `{"edit": TAG, FIELD: ...}`."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        """Changes `draft.proto`. The draft is fresh: its Model shows the result of the edits before."""
        raise NotImplementedError


def refusal(message: str) -> ViewerError:
    return ViewerError("bad_edit", terminal_text(message))
