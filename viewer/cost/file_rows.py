"""Builds the rows of the CSV files that add up to a model's files.

`static/js/cost/file_rows.js` builds the same rows in the page, and a test keeps the two equal.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct, structs

from viewer.cost.answers import Part, WeightRow


class SizeRow(Struct):
    """A leaf of the byte tree."""

    path: str
    """The modules, subgraphs and functions around it."""
    name: str
    kind: str
    bytes: int
    detail: str
    key: str | None


class StoredWeightRow(WeightRow):
    file_bytes: int | None
    """What the weight takes in the files. None if the byte tree sums it with others, as it is small."""


def size_rows(root: Part) -> Iterator[SizeRow]:
    waiting: list[tuple[Part, tuple[str, ...]]] = [(part, ()) for part in reversed(root.children)]
    while waiting:
        part, path = waiting.pop()
        if part.children:
            waiting += [(child, (*path, part.name)) for child in reversed(part.children)]
        else:
            yield SizeRow(" > ".join(path), part.name, part.kind, part.bytes, part.detail, part.key)


def stored_weight_rows(weights: list[WeightRow], root: Part) -> list[StoredWeightRow]:
    """Give each weight its bytes in the files, and add a last row for all other bytes."""
    sizes: dict[tuple[str | None, str], int] = {}
    for leaf in size_rows(root):
        sizes[leaf.key, leaf.name] = sizes.get((leaf.key, leaf.name), 0) + leaf.bytes
    rows = [
        StoredWeightRow(**structs.asdict(row), file_bytes=sizes.pop((row.key, row.label), None))
        for row in weights
    ]
    rest = StoredWeightRow(
        "", "", "(the rest of the file)", "", "rest", None, "", 0, 0, 0, None, sum(sizes.values())
    )
    return [*rows, rest]
