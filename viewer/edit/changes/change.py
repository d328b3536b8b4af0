"""The base class of all edits, and the report that they fill."""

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
    """`incomplete`: a check could not be made. `faulty`: the copy fails a check, but is still written."""
    verification: list[str] = []
    """Sentences on what was checked, and on what could not be."""
    bytes_before: int = 0
    bytes_after: int = 0
    size: str = ""
    """The two sizes above, as a sentence."""


class Edit(msgspec.Struct, tag_field="edit", forbid_unknown_fields=True):
    """The description of one edit. Its JSON form is `{"edit": TAG, FIELD: ...}`."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        """Change `draft.proto`. The draft has been refreshed, so its IR includes all earlier edits."""
        raise NotImplementedError


def refusal(message: str) -> ViewerError:
    return ViewerError("bad_edit", terminal_text(message))
