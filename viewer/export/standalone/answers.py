"""What the Answers panel asks, worked out in advance."""

from __future__ import annotations

from msgspec.json import encode

from viewer.cost.answers import Bytes
from viewer.cost.byte_tree import byte_tree
from viewer.cost.overview import overview
from viewer.cost.tables import tables
from viewer.export.standalone.chunks import ChunkStore
from viewer.formats.onnx import Source
from viewer.grouping import Structure
from viewer.ir import Keys
from viewer.lint.finding import Finding
from viewer.lint.report import report
from viewer.shapes import Shapes


def shelve_answers(
    copy: Source,
    sizes: Bytes,
    findings: list[Finding],
    keys: Keys,
    structure: Structure,
    *,
    tried: Shapes,
    shelf: ChunkStore,
) -> None:
    """`tried` are the shapes that the page shows."""
    totals = overview(copy, tried, keys)
    totals.total_bytes = sum(file.bytes for file in sizes.files)
    answers = {
        "overview": totals,
        "bytes": sizes,
        "tables": tables(copy, tried, keys, structure),
        "findings": report(findings, keys) | {"weights_read": False},
    }
    for topic, answer in answers.items():
        shelf.put(f"answer-{topic}", encode(answer))


def original_sizes(source: Source, name: str) -> Bytes:
    """Where the bytes are, which the copy cannot tell. It holds only names and counts."""
    keys = Keys(source.model)
    sizes = byte_tree(source, keys, Structure(source.model, keys))
    sizes.root.name = sizes.files[0].name = name
    # A graph's name may be a local path, and those of training graphs would show.
    for branch in sizes.root.children:
        if branch.key and branch.key.startswith("t:"):
            for part in branch.children:
                part.key = None if part.key == branch.key else part.key
            branch.name, branch.key = "training", None
    return sizes
