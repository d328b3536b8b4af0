"""The table of edits, shared by `viewer edit`, the Python API and the page."""

from __future__ import annotations

import msgspec

from viewer.edit.changes.change import Change, Report, refusal
from viewer.edit.changes.extract import Extract
from viewer.edit.changes.metadata import SetMetadata
from viewer.edit.changes.opset import ConvertOpset
from viewer.edit.changes.simplify import Simplify
from viewer.edit.changes.waste import RemoveWaste
from viewer.edit.draft import Draft
from viewer.reader import Source

EDITS: tuple[type[Change], ...] = (
    SetMetadata,
    RemoveWaste,
    Simplify,
    ConvertOpset,
    Extract,
)  # fmt: skip


def read_edits(described: str | bytes) -> list[Change]:
    """From a JSON list of descriptions."""
    from typing import Union

    try:
        edits: list[Change] = msgspec.json.decode(described, type=list[Union[EDITS]])  # type: ignore[valid-type]  # noqa: UP007
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise refusal(f"That is not a list of edits: {error}.") from None
    return edits


def apply_edits(source: Source, edits: list[Change], report: Report) -> Draft:
    draft = Draft(source)
    for edit in edits:
        edit.apply(draft, report)
        draft.refresh()
    return draft
