"""Builds the sections for annotations: doc strings, metadata, stack traces, quantization and training."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

from viewer.inspector import stack_traces
from viewer.inspector.details.context import Context
from viewer.inspector.details.items import EntryItem, FactItem, Fold, FrameItem, Item, Link, Prose, Tie
from viewer.inspector.details.literals import text_row
from viewer.inspector.details.panel import Row, Section, fixed, listing
from viewer.inspector.markdown import markdown_tree
from viewer.ir import Binding, Value
from viewer.ir.text import counted

_TITLES = {"quantization": "Quantization annotations", "training": "Training bindings"}
_ROLES = {"SCALE_TENSOR": "scale", "ZERO_POINT_TENSOR": "zero point"}
_LONGEST_PARSED = 50_000


def binding_sections(context: Context, bindings: Sequence[Binding], *, is_open: bool) -> Iterator[Section]:
    for kind, title in _TITLES.items():
        of_kind = [binding for binding in bindings if binding.kind == kind]
        yield listing(f"{kind}-bindings", title, of_kind, partial(_entry, context), is_open=is_open)


def _entry(context: Context, binding: Binding) -> EntryItem:
    def link(end: Value | str) -> Link | None:
        return context.link(end) if isinstance(end, Value) else None

    ends = binding.subject, binding.partner
    return EntryItem(
        link=link(binding.subject),
        note="\n".join(f'No value is named "{end}".' for end in ends if isinstance(end, str)),
        ties=[Tie("in", _ROLES.get(binding.role, binding.role), link(binding.partner))],
    )


def annotation_sections(
    doc: str, metadata: Mapping[str, str] | None, *, is_open: bool = True
) -> list[Section]:
    metadata = metadata or {}
    doc_frames = _frames(doc)
    traced = (_frames(text) for key, text in metadata.items() if "trace" in key.lower())
    frames = doc_frames or next(filter(None, traced), [])
    return [
        fixed("description", "Description", [doc_row(doc)] if doc.strip() and not doc_frames else []),
        fixed("source", "Source", _frame_rows(frames)),
        # If there is a stack trace, the metadata is mostly the exporter's internal data, so it starts closed.
        metadata_section("metadata", "Metadata", metadata, is_open=is_open and not frames),
    ]


def metadata_section(
    section_id: str, title: str, metadata: Mapping[str, str], *, is_open: bool = True
) -> Section:
    def row(key: str) -> Row:
        return text_row(FactItem(key), metadata[key] or '""')

    return listing(section_id, title, list(metadata), row, is_open=is_open)


def doc_row(doc: str) -> Row:
    if len(doc) > _LONGEST_PARSED:
        return text_row(FactItem("", style="plain"), doc)
    return Prose(markdown_tree(inspect.cleandoc(doc)))


def _frames(text: str) -> list[stack_traces.StackFrame]:
    return stack_traces.parse_trace(text) if len(text) <= _LONGEST_PARSED else []


def _frame_rows(frames: list[stack_traces.StackFrame]) -> Iterator[Item]:
    for is_internal, adjacent in groupby(frames, lambda frame: frame.is_internal):
        rows = [FrameItem(*frame) for frame in adjacent]
        yield from [Fold(counted(len(rows), "PyTorch frame"), rows)] if is_internal else rows
