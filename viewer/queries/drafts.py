"""Drafts: a model with a list of edits applied in memory, which the original's workers answer for."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewer.errors import ViewerError
from viewer.queries.query import query
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant

if TYPE_CHECKING:
    from viewer.edit.applied import Applied
    from viewer.formats.document import Document
    from viewer.shapes import Shapes

_KEPT = 4


class Drafts:
    """The latest drafts of one model. A new edit starts from the longest list that is already applied."""

    def __init__(self, original: Session) -> None:
        from cachetools import LRUCache

        self._original = original
        self._applied: LRUCache[tuple[str, ...], Applied] = LRUCache(_KEPT)
        self._sessions: LRUCache[str, DraftSession] = LRUCache(_KEPT)
        self.count = 0
        """How many edits were applied."""
        self._collected_at = 0

    def session(self, record: str) -> DraftSession:
        if record not in self._sessions:
            self._sessions[record] = DraftSession(self._original, Path(record))
        return self._sessions[record]

    def has_garbage(self, record: str) -> bool:
        """Tell, once, that a full collection is due. It never delays the picture of this draft."""
        if self._original.scenes and not self.session(record).scenes:
            return False
        if is_due := self.count - self._collected_at >= 2 * _KEPT:
            self._collected_at = self.count
        return is_due

    @cached_property
    def unedited(self) -> Applied:
        from viewer.edit.applied import Applied

        return Applied(self._original.source, self._original.keys)

    def applied(self, described: list[Any], *, is_recorded: bool = False) -> Applied:
        from viewer.edit.changes import read_edits

        edits, key = read_edits(json.dumps(described)), tuple(map(json.dumps, described))
        start = next((count for count in range(len(key), 0, -1) if key[:count] in self._applied), 0)
        applied = self._applied[key[:start]] if start else self.unedited
        for each in (self._original, *self._sessions.values()):
            self._take_shapes(each)
        for number in range(start, len(edits)):
            try:
                applied = self._applied[key[: number + 1]] = applied.then(edits[number])
            except ViewerError as error:
                if not is_recorded or error.code == "cancelled":
                    raise
                raise ViewerError(
                    "stale_edit",
                    f"Edit {number + 1} ({described[number]['edit']}) no longer applies to "
                    f"{self._original.file_name}. {error.message} Undo that edit, or discard the edits.",
                ) from None
            self.count += 1
        return applied

    def _take_shapes(self, session: Session) -> None:
        """Let the next edit use the refined shapes that a session has received."""
        from viewer.shapes.refined import RefinedShapes

        if isinstance(shapes := session.refined_shapes, RefinedShapes):
            (session.applied if isinstance(session, DraftSession) else self.unedited).shapes = shapes


def drafts_of(original: Session) -> Drafts:
    original.drafts = original.drafts or Drafts(original)
    return original.drafts


class DraftSession(Session):
    def __init__(self, original: Session, record: Path) -> None:
        super().__init__(original.path, original.confine)
        self.unedited, self._record = original, record

    @property
    def revision(self) -> str:
        return f"{self.unedited.revision}-{self._record.stem.rpartition('-')[2]}"

    @cached_property
    def record(self) -> dict[str, Any]:
        try:
            record: dict[str, Any] = json.loads(self._record.read_bytes())
        except (OSError, ValueError):
            raise ViewerError(
                "no_such_model", "This list of edits cannot be read. Open the original."
            ) from None
        return record

    @cached_property
    def applied(self) -> Applied:
        try:
            self.unedited.load()
        finally:
            self._stamps = self.unedited.stamps
        return drafts_of(self.unedited).applied(self.record["edits"], is_recorded=True)

    @cached_property
    def document(self) -> Document:
        from viewer.edit.applied import EditedSource

        self.keys = self.applied.keys
        document = EditedSource.of(self.applied.source)
        if self.applied.shapes:
            self.keep(DEFAULT_VARIANT, self.applied.shapes.for_copy(document))
        return document

    def shapes_for(self, variant: Variant = DEFAULT_VARIANT) -> Shapes:
        self.load()  # The edits may have inferred the shapes already.
        return super().shapes_for(variant)

    def cached_shapes(self, variant: Variant | None = None) -> Shapes:
        self.load()
        return super().cached_shapes(variant)


@query(needs_onnx=True)
def prepare(session: Session) -> bytes:
    """Load the code that edits, while the user fills in the first form."""
    from viewer.edit import repeat  # noqa: F401

    drafts_of(session.unedited if isinstance(session, DraftSession) else session).applied([])
    return b""


@query(needs_onnx=True)
def try_edits(session: Session, *, described: str) -> bytes:
    """Apply a JSON list of edits in memory, or raise the refusal. Return the original's revision."""
    drafts_of(session).applied(json.loads(described))
    return session.revision.encode()


@query()
def describe(session: Session, *, model: str, output: str) -> dict[str, Any]:
    """Describe a draft. `model` and `output` are the file names for the command and the Python code."""
    from viewer.edit.repeat import as_command, as_python

    assert isinstance(session, DraftSession)
    applied, edits = session.applied, session.record["edits"]
    return {
        "edits": edits,
        "steps": applied.steps,
        "changed": applied.changed_since(drafts_of(session.unedited).unedited),
        "warnings": applied.warnings,
        "command": as_command(edits, model, output),
        "python": as_python(edits, model, output),
        "original_changed": session.record["revision"] != session.unedited.revision,
    }
