"""Reads a number or a label for each node from a CSV or JSON file."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import Literal
from unicodedata import normalize

from msgspec import Struct

from viewer.errors import ViewerError
from viewer.ir import Keys, Model
from viewer.ir.instances import NodeInstance, node_instances
from viewer.profile.matching import MOST_INSTANCES
from viewer.sources.figures import common_unit, is_missing, marks_shown, parse_number
from viewer.sources.sheets import Cell, Sheet, SheetRow, sheets_of

_NAME_TITLE = re.compile(r"(node|layer|op|operator)?[ _]?(name|id)?s?|key|nom|nombre|knoten", re.IGNORECASE)
_COUNTER_TITLE = re.compile(r"|#|id|index|idx|no\.?|rank|unnamed: ?\d+", re.IGNORECASE)


class NodeValue(Struct):
    key: str
    name: str
    op_type: str
    value: float | str | None


class Values(Struct, tag="values", tag_field="kind"):
    columns: list[str]
    column: str
    type: Literal["number", "label"]
    unit: str
    nodes: list[NodeValue]
    unmatched: list[str]
    """Names that no node has."""
    ambiguous: list[str]
    """Names that several nodes have."""
    notes: list[str]


class _Names:
    """Finds a node by its name, its key, or the name of one of its outputs."""

    def __init__(self, model: Model, keys: Keys) -> None:
        self._keys = keys
        self._tables: list[dict[str, list[NodeInstance]]] = [defaultdict(list) for _ in range(3)]
        named, keyed, producing = self._tables
        for instance in node_instances([model.main], limit=MOST_INSTANCES):
            named[normalize("NFC", instance.node.name.strip())].append(instance)
            keyed[normalize("NFC", keys.of(*instance))].append(instance)
            for value in filter(None, instance.node.outputs):
                producing[normalize("NFC", value.name)].append(instance)

    def find(self, cell: Cell) -> list[NodeInstance]:
        text = normalize("NFC", _text(cell))
        # An apostrophe keeps a spreadsheet from running a name as a formula.
        spellings = filter(None, (text, text.removeprefix("'"), text.removesuffix("_kernel_time")))
        return next((table[each] for each in spellings for table in self._tables if each in table), [])

    def inside(self, instances: list[NodeInstance], parent: Cell) -> list[NodeInstance]:
        return [each for each in instances if (self._keys.of(*each.parent) if each.parent else "") == parent]


def read_values(
    model: Model, keys: Keys, text: str, name: str, column: str = "", decimal: str = ""
) -> Values:
    """Reads one column of a table, and matches its rows to nodes.

    `column` is a title. By default it is the first column with numbers. `decimal` is the decimal mark, which
    decides what 1,234 means.
    """
    names = _Names(model, keys)
    sheet, name_column = _best_reading(list(sheets_of(text, name)), names, name)
    titles, rows = _split(sheet, name_column, names, name)
    nameless = sum(row.at(name_column) == "" for row in rows)
    rows = [row for row in rows if row.at(name_column) != ""]
    offered = {
        title: at
        for at, title in enumerate(titles)
        if at != name_column and title and any(row.at(at) != "" for row in rows)
    }
    if not offered:
        raise ViewerError("unreadable", f"{name} has names but no values. Add a column of numbers or labels.")
    if column and column not in offered:
        raise ViewerError("bad_request", f"{name} has no column {column!r}. It has {', '.join(offered)}.")
    column = column or max(
        offered, key=lambda title: (not _COUNTER_TITLE.fullmatch(title), _is_numeric(rows, offered[title]))
    )
    at = offered[column]
    found = Values(list(offered), column, "label", "", [], [], [], [])
    cells: list[float | str | None] = [_text(row.at(at)) or None for row in rows]
    if _is_numeric(rows, at):
        cells = [*_numbers(rows, at, decimal or _decimal_mark(sheet, rows, at), found, name)]
    parent_column = next((at for at, title in enumerate(titles) if title.lower() == "inside"), None)
    given: dict[NodeInstance, list[float | str | None]] = defaultdict(list)
    for row, cell in zip(rows, cells, strict=True):
        instances = names.find(row.at(name_column))
        if len(instances) > 1 and parent_column is not None:
            instances = names.inside(instances, row.at(parent_column)) or instances
        if len(instances) == 1:
            given[instances[0]].append(cell)
        else:
            (found.ambiguous if instances else found.unmatched).append(_text(row.at(name_column)))
    for (node, calls), several in given.items():
        found.nodes.append(NodeValue(keys.of(node, calls), node.name, node.op_type, _combined(several)))
    if repeated := next((instance for instance, several in given.items() if len(several) > 1), None):
        done = "added up" if found.type == "number" else "joined"
        example = repeated.node.name or keys.of(*repeated)
        found.notes.append(f"Rows for the same node are {done}, as for {example}.")
    if nameless:
        found.notes.append(f"Rows without a name are left out: {nameless}.")
    found.unmatched = list(dict.fromkeys(found.unmatched))
    found.ambiguous = list(dict.fromkeys(found.ambiguous))
    return found


def _best_reading(sheets: list[Sheet], names: _Names, name: str) -> tuple[Sheet, int]:
    """Returns the table and the column that name the most nodes.

    A column of numbers is the last choice, since numbers can match names by chance.
    """
    scores: dict[tuple[int, int], tuple[bool, bool, int]] = {}
    for number, sheet in enumerate(sheets):
        hits: dict[int, set[Cell]] = defaultdict(set)
        for row in sheet.rows:
            for at, cell in enumerate(row.cells if _filled(row) > 1 else ()):
                if cell not in hits[at] and names.find(cell):
                    hits[at].add(cell)
        for at, cells in hits.items():
            if cells:
                scores[number, at] = (not all(map(parse_number, cells)), sheet.separator != " ", len(cells))
    if not scores:
        raise ViewerError(
            "unreadable",
            f"No row of {name} has both the name of one of this model's nodes and a value. "
            "Check that it is for this model, with names in one column and numbers or labels in another.",
        )
    number, at = max(scores, key=scores.__getitem__)
    return sheets[number], at


def _split(sheet: Sheet, name_column: int, names: _Names, name: str) -> tuple[list[str], list[SheetRow]]:
    """Returns a unique title for each column, and the rows below the header."""
    if sheet.titles is not None:
        return sheet.titles, sheet.rows
    rows = [row for row in sheet.rows if not _text(row.cells[0]).startswith(("sep=", "# "))]
    first = next((at for at, row in enumerate(rows) if names.find(row.at(name_column))), 0)
    header = _header(rows, first, name_column)
    first_filled = next((at for at in range(first) if _filled(rows[at]) > 1), first)
    start = rows.index(header) + 1 if header else first_filled
    rows = [row for row in rows[start:] if not header or row.cells != header.cells]
    for row in rows if header and sheet.separator == "," else ():
        if header and any(row.cells[len(header.cells) :]):
            raise ViewerError(
                "unreadable",
                f"Line {row.line} of {name} has more fields than its header. "
                "Put quotes around a number or name that has a comma, or separate with semicolons.",
            )
    titles: list[str] = []
    seen: Counter[str] = Counter()
    for at in range(max((len(row.cells) for row in rows), default=0)):
        title = " ".join(_text(header.at(at)).split()) if header else ""
        is_counter = header and not title and at < name_column
        title = "#" if is_counter else title or f"Column {at + 1}"
        seen[title] += 1
        titles.append(title if seen[title] == 1 else f"{title} ({seen[title]})")
    return titles, rows


def _header(rows: list[SheetRow], first: int, name_column: int) -> SheetRow | None:
    """Finds the header above the first row that names a node.

    Captions and rows with unmatched names can also be there.
    """
    above = [row for row in rows[:first] if _filled(row) > 1 or not row.at(name_column)]
    for row in reversed(above):
        if row.at(name_column) and _NAME_TITLE.fullmatch(_text(row.at(name_column))):
            return row
    body = rows[first:]
    others = [at for at in range(len(body[0].cells) if body else 0) if at != name_column]
    if numeric := [at for at in others if _is_numeric(body, at)]:
        for row in reversed(above):
            if not all(is_missing(row.at(at)) or parse_number(row.at(at)) for at in numeric):
                return row
        return None
    labels = {row.at(at) for row in body for at in others}
    return next((row for row in above if not any(row.at(at) in labels for at in others)), None)


def _is_numeric(rows: list[SheetRow], at: int) -> bool:
    cells = [row.at(at) for row in rows if not is_missing(row.at(at))]
    return 2 * sum(parse_number(cell) is not None for cell in cells) > len(cells)


def _decimal_mark(sheet: Sheet, rows: list[SheetRow], at: int) -> str:
    """Infers the decimal mark from the column's numbers, or else from the whole file.

    Returns "" if they do not show it.
    """
    marks = marks_shown(parse_number(row.at(at)) for row in rows)
    marks = marks or marks_shown(parse_number(cell) for row in rows for cell in row.cells)
    if not marks and sheet.separator in (",", "") and not any("," in _text(row.at(at)) for row in rows):
        return "."  # Plain CSV and JSON have decimal points.
    return marks.pop() if len(marks) == 1 else ""


def _numbers(rows: list[SheetRow], at: int, mark: str, found: Values, name: str) -> list[float | None]:
    figures = [parse_number(row.at(at)) for row in rows]
    units = [figure.unit for figure in figures if figure and any(figure.readings.values())]
    if (common := common_unit(units)) is None:
        listed = ", ".join(sorted(unit or "none" for unit in set(units)))
        raise ViewerError("unreadable", f"{found.column} in {name} mixes units ({listed}). Use one unit.")
    found.type, (found.unit, factors) = "number", common
    numbers: list[float | None] = []
    for row, figure in zip(rows, figures, strict=True):
        if figure and figure.is_ambiguous and not mark:
            point, comma = (f"{figure.readings[each]:.15g}" for each in ".,")
            raise ViewerError(
                "ambiguous_number",
                f'"{row.at(at)}" in row {row.line} of {name} is {point} with a decimal point, and {comma} '
                "with a decimal comma. Say which the file uses.",
            )
        reading = figure and figure.readings.get(mark, next(iter(figure.readings.values())))
        numbers.append(reading * factors.get(figure.unit, 1) if figure and reading is not None else None)
    if odd := [
        row for row, each in zip(rows, figures, strict=True) if not each and not is_missing(row.at(at))
    ]:
        example = f'"{odd[0].at(at)}" in row {odd[0].line}'
        found.notes.append(f"Cells that are not numbers count as unknown: {len(odd)}, such as {example}.")
    return numbers


def _combined(cells: list[float | str | None]) -> float | str | None:
    if labels := [cell for cell in cells if isinstance(cell, str)]:
        return ", ".join(dict.fromkeys(labels))
    return None if None in cells else sum(cell for cell in cells if isinstance(cell, float))


def _filled(row: SheetRow) -> int:
    return sum(cell != "" for cell in row.cells)


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"
