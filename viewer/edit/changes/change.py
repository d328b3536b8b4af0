"""The base class of all edits, and the report that they fill."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir.text import bytes_text
from viewer.runtimes.materialise import is_text
from viewer.sources.files import DataFile
from viewer.terminal import terminal_text

if TYPE_CHECKING:
    from viewer.edit.draft import Draft

_NOTABLE_GROWTH = 0.01
_NOTABLE_BYTES = 10_000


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


def stored_bytes(source: Source) -> int:
    """Return the size of a model's file and its data files."""
    tensors = source.tensors
    locations = {each.storage.location for each in tensors.protos if each.storage.kind == "external"}
    data = {file for file in map(tensors.files.find, locations) if isinstance(file, DataFile)}
    return tensors.own.size + sum(file.size for file in data)


def tell_sizes(original: Source, files: list[Path], report: EditReport) -> None:
    """Add the sizes before and after the edit to the report, which already counts any joined models."""
    before = report.bytes_before = report.bytes_before + stored_bytes(original)
    after = report.bytes_after = sum(file.stat().st_size for file in files)
    sizes = f"Size: {bytes_text(before)}{' as text' * is_text(original)} before, {bytes_text(after)} after"
    change = f"{bytes_text(abs(after - before))} {'larger' if after > before else 'smaller'}"
    report.size = f"{sizes}." if after == before else f"{sizes} ({change})."
    if after - before > max(_NOTABLE_BYTES, _NOTABLE_GROWTH * before):
        report.warnings.append(f"The copy is {change} than the original.")
