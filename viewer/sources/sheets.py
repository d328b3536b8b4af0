"""Decodes a CSV or JSON file, and lists the ways to read it as a table."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from viewer.errors import ViewerError
from viewer.sources.text import decode_text

Cell = str | float

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TRACE = re.compile(r'"ph"\s*:\s*"[A-Z]"|"traceEvents"\s*:')
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{"\]])')
_MODEL = re.compile(r'"(ir_?version|opset_?import)"\s*:', re.IGNORECASE)
_FENCE = re.compile(r"\A\s*```\w*|\n```\s*\Z")
_COMMENTS = re.compile(r"(?:\s*+(?://|#).*+)++")
_PRINTED = re.compile(r"\S")
_HEAD = 1 << 16


class SheetRow(NamedTuple):
    line: int
    cells: list[Cell]

    def at(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet(NamedTuple):
    rows: list[SheetRow]
    """The rows that are not blank."""
    separator: str = ""
    """Empty for JSON."""
    titles: list[str] | None = None
    """The column titles, or None if they must be found among the rows."""


def decoded(content: bytes, name: str, advice: str = "Give a profile, or a CSV or JSON file.") -> str:
    if content.startswith(_WORKBOOKS):
        raise ViewerError("unreadable", f"{name} is a workbook or an archive. Save the sheet as CSV.")
    text = decode_text(content)
    if "\0" in text[:_HEAD].rstrip("\0"):
        raise ViewerError("unreadable", f"{name} is not text. {advice}")
    if not (text := text.rstrip("\0\x1a")).strip():
        raise ViewerError("unreadable", f"{name} is empty. {advice}")
    text = _FENCE.sub("", text)
    comments = _COMMENTS.match(text)
    return text[comments.end() :] if comments and _JSON.match(text, comments.end()) else text


def is_profile(text: str) -> bool:
    return bool(_JSON.match(text) and _TRACE.search(text, 0, _HEAD))


def sheets_of(text: str, name: str) -> Iterator[Sheet]:
    """Yields each way to read the text as a table.

    The caller picks the one that matches the model's names.
    """
    if _JSON.match(text):
        yield from _json_sheets(text, name)
    else:
        yield from separated_sheets(text, (separator for separator in ",;\t| " if separator in text))


def separated_sheets(text: str, separators: Iterable[str]) -> Iterator[Sheet]:
    for separator in separators:
        lines = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            rows = [SheetRow(lines.line_num, [cell.strip() for cell in cells]) for cells in lines]
        except csv.Error:
            continue
        yield Sheet([row for row in rows if any(row.cells)], separator)


class _Members(list[tuple[str, Any]]):
    """A JSON object, with its repeated keys."""


def _json_sheets(text: str, name: str) -> Iterator[Sheet]:
    decoder = json.JSONDecoder(object_pairs_hook=_Members, parse_int=float)
    documents, at = [], 0
    try:
        while start := _PRINTED.search(text, at):  # JSON Lines has several.
            document, at = decoder.raw_decode(text, start.start())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise ViewerError("unreadable", f"{name} is not valid JSON ({error}). Correct it there.") from None
    top = documents[0] if len(documents) == 1 else documents
    if isinstance(top, _Members) and any(_MODEL.match(f'"{key}":') for key, _ in top):
        raise ViewerError("unreadable", f"{name} is a model. Give a profile, or values by node name.")
    yield _json_sheet(top)
    if isinstance(top, _Members):
        inner = [(key, value) for key, value in top if isinstance(value, list)]
        # By columns, as pandas writes a table.
        records: dict[str, _Members] = {}
        for title, column in inner:
            for label, cell in column if isinstance(column, _Members) else enumerate(column):
                records.setdefault(str(label), _Members()).append((title, cell))
        yield _json_sheet(_Members(records.items()))
        yield from (_json_sheet(value) for _, value in inner)


def _json_sheet(items: list[Any]) -> Sheet:
    """Builds a table from an object whose keys are names, or from a list of records."""
    records = [
        [("", item[0]), *_fields(item[1])] if isinstance(items, _Members) else _fields(item) for item in items
    ]
    titles = list(dict.fromkeys(title for record in records for title, _ in record))[:256]
    rows = [
        SheetRow(number, [_cell(record.get(title)) for title in titles])
        for number, record in enumerate(map(dict, records), 1)
    ]
    return Sheet([row for row in rows if any(cell != "" for cell in row.cells)], titles=titles)


def _fields(item: Any) -> list[tuple[str, Any]]:
    if isinstance(item, _Members):
        return item
    if isinstance(item, list):
        return [(f"Column {number}", each) for number, each in enumerate(item, 1)]
    return [("Value", item)]


def _cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value.strip().encode(errors="replace").decode()
    return value if isinstance(value, float) else ""
