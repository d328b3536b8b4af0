"""Records a model's findings and byte sizes for its stripped copy, without what the copy must not reveal."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from viewer.cost.answers import Bytes
from viewer.cost.byte_tree import byte_tree
from viewer.edit.local_paths import LocalPaths
from viewer.edit.shared_copy import take_names
from viewer.edit.stack_traces import is_outside, names_in, without_folder
from viewer.edit.stripped import with_copy_names
from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.formats.registry import open_document
from viewer.grouping import Structure
from viewer.ir import Keys
from viewer.lint.examine import examine
from viewer.lint.finding import Finding
from viewer.lint.recorded import SIZE_DEPENDENT_RULES, Recorded, copy_findings, recorded
from viewer.shapes import refine_shapes

_OPERAND_CONTENTS = re.compile(r"(?<=\]) = \[[^\]]*\]")


def with_names_of_copy(document: Document, copy: Path, *, traces: bool) -> Document:
    """Return the complete model with the names of its stripped copy, for reports that go with the copy."""
    if isinstance(document, Source):
        return with_copy_names(document, traces=traces)
    if traces:
        return document
    # The open model is in use, so another instance of it gets the names.
    renamed = open_document(document.path / document.member)
    take_names(renamed.model, open_document(copy).model)
    return renamed


def original_findings(source: Source, copy: Source, original: Bytes | None) -> list[Recorded]:
    """Record the findings of `source`.

    If `source` is itself a copy, `original` is its original's byte tree.
    """
    shapes = refine_shapes(source)
    findings = copy_findings(source, shapes, shapes, None, original)
    seen = set()
    if any(each.rule in SIZE_DEPENDENT_RULES for each in findings):
        seen = {
            _place(each) for each in examine(copy, refine_shapes(copy)) if each.rule in SIZE_DEPENDENT_RULES
        }
    locations = {tensor.storage.location for tensor in source.tensors.protos}
    outside = sorted(filter(is_outside, locations), key=len, reverse=True)
    paths = LocalPaths(names_in(copy.proto))
    return [
        recorded(replace(each, message=paths.remove(_shareable(each, outside)), fix=paths.remove(each.fix)))
        for each in findings
        if _place(each) not in seen
    ]


def _place(finding: Finding) -> tuple[object, ...]:
    return finding.rule, finding.severity, *(node.index for node in (*finding.calls, *finding.nodes))


def _shareable(finding: Finding, outside: list[str]) -> str:
    message = finding.message
    if finding.rule in SIZE_DEPENDENT_RULES:
        return _OPERAND_CONTENTS.sub("", message)
    for location in outside:
        message = message.replace(location, without_folder(location))
    return message


def original_sizes(source: Document, name: str) -> Bytes:
    """Build the model's byte tree, which a stripped copy cannot compute. It holds only names and counts."""
    keys = Keys(source.model)
    sizes = byte_tree(source, keys, Structure(source.model, keys))
    sizes.root.name = sizes.files[0].name = name
    # A graph's name may be a local path, so the names of training graphs are removed.
    for branch in sizes.root.children:
        if branch.key and branch.key.startswith("t:"):
            for part in branch.children:
                part.key = None if part.key == branch.key else part.key
            branch.name, branch.key = "training", None
    return sizes
