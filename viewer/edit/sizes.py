"""The size of a model on disk before and after an edit."""

from __future__ import annotations

from pathlib import Path

from viewer.edit.changes.change import EditReport
from viewer.formats.onnx import Source
from viewer.ir.text import bytes_text
from viewer.runtimes.materialise import is_text
from viewer.sources.files import DataFile

_NOTABLE_GROWTH = 0.01
_NOTABLE_BYTES = 10_000


def tell_sizes(original: Source, files: list[Path], report: EditReport) -> None:
    """Add the sizes before and after the edit to the report. Both include the data files."""
    tensors = original.tensors
    locations = {each.storage.location for each in tensors.protos if each.storage.kind == "external"}
    data = {file for file in map(tensors.files.find, locations) if isinstance(file, DataFile)}
    before = report.bytes_before = tensors.own.size + sum(file.size for file in data)
    after = report.bytes_after = sum(file.stat().st_size for file in files)
    sizes = f"Size: {bytes_text(before)}{' as text' * is_text(original)} before, {bytes_text(after)} after"
    change = f"{bytes_text(abs(after - before))} {'larger' if after > before else 'smaller'}"
    report.size = f"{sizes}." if after == before else f"{sizes} ({change})."
    if after - before > max(_NOTABLE_BYTES, _NOTABLE_GROWTH * before):
        report.warnings.append(f"The copy is {change} than the original.")
