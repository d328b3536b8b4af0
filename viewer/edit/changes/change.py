"""What every edit is: a plain description that can apply itself to a draft."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from viewer.errors import ViewerError
from viewer.model.text import terminal_text

if TYPE_CHECKING:
    from viewer.edit.draft import Draft


class Report(msgspec.Struct):
    done: list[str] = []
    """Plain sentences, in the order of the edits."""
    warnings: list[str] = []
    files: list[str] = []


class Change(msgspec.Struct, tag_field="edit", forbid_unknown_fields=True):
    """As JSON, `{"edit": TAG, FIELD: ...}`."""

    def apply(self, draft: Draft, report: Report) -> None:
        """Changes `draft.proto`. The draft is fresh: its Model shows the result of the edits before."""
        raise NotImplementedError


def refusal(message: str) -> ViewerError:
    return ViewerError("bad_edit", terminal_text(message))
