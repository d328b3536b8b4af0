"""Reads a CSV file of rows as the inputs of a tabular model: one 2-D input, or an input for each column."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePath

import numpy as np

from viewer.errors import ViewerError
from viewer.ir import Value
from viewer.ir.text import counted, list_text
from viewer.run.arrays import numpy_dtype
from viewer.sources.figures import is_missing, marks_shown, parse_number
from viewer.sources.sheets import Sheet, SheetRow, decoded, separated_sheets
from viewer.tensors.elements import Array

TABLE_NAME = re.compile(r"\.(csv|tsv|txt|xlsx?|ods)$", re.IGNORECASE)
_PREFERRED = "\t;|, "
"""A comma or a space can also be inside a cell, so they are the last choices for the separator."""
_HEADER_WITHIN = 20
_MOST_LISTED = 12
_INTEGER = re.compile(r"[-+]?[0-9]{1,20}")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_INDEX_TITLE = re.compile(r"|unnamed: ?0", re.IGNORECASE)
_TRUTH = {"true": 1, "false": 0}
_CURRENCIES = ("", "$", "€", "£", "¥")


def read_rows(
    content: bytes, name: str, meant: str, inputs: Sequence[Value]
) -> tuple[dict[Value, tuple[Array, str]], list[str]]:
    """Returns each input's array with its origin, and notes. `meant` names the file's input, or is empty."""
    sheets = _sheets(decoded(content, name, "Give a CSV file with a row for each sample."))
    if not sheets:
        raise _refusal(f"{name} has no rows. Give a CSV file with a row for each sample.")
    columns = [value for value in inputs if _width(value) == 1 and meant in ("", value.name)]
    headers = (
        (sheet, at, _named_columns(row, columns, name))
        for sheet in sheets
        for at, row in enumerate(sheet.rows[:_HEADER_WITHIN])
    )
    sheet, at, named = max(headers, key=lambda each: len(each[2]))
    if not named:
        value = _whole_input(name, meant, inputs)
        array, notes = _as_matrix(sheets[0], value, name)
        return {value: (array, name)}, notes
    table = _Table(name, sheet, sheet.rows[at], sheet.rows[at + 1 :])
    found = {
        value: (table.array(value, [column]), f"{name}, column {table.title(column)}")
        for value, column in named.items()
    }
    if unused := [table.title(column) for column in table.columns if column not in named.values()]:
        table.notes.append(f"Not used from {name}, as no input matches: {list_text(unused, _MOST_LISTED)}.")
    if lacking := [value.name for value in columns if value not in named and value.initializer is None]:
        table.notes.append(f"{name} has no column for {list_text(lacking, _MOST_LISTED)}.")
    return found, table.notes


def _sheets(text: str) -> list[Sheet]:
    """Lists the ways to split the text into cells, the likeliest first."""
    sheets = []
    for sheet in separated_sheets(text, [mark for mark in _PREFERRED if mark in text or mark == ","]):
        if rows := [row for row in sheet.rows if not _is_remark(row)]:
            sheets.append(sheet._replace(rows=rows))

    def likelihood(sheet: Sheet) -> tuple[bool, bool]:
        is_split = 2 * sum(len(row.cells) > 1 for row in sheet.rows) > len(sheet.rows)
        if sheet.separator == " ":  # As numpy.savetxt writes numbers. Text keeps its spaces.
            is_split &= all(_is_number(cell) for cell in _cells(sheet.rows[-1]))
        return is_split, not is_split and sheet.separator == ","

    return sorted(sheets, key=likelihood, reverse=True)


def _is_remark(row: SheetRow) -> bool:
    first = _cells(row)[0]
    return first.startswith(("sep=", "# ")) or (first == "#" and not any(map(_is_number, _cells(row))))


def _cells(row: SheetRow) -> list[str]:
    return list(map(str, row.cells))


def _is_number(cell: str) -> bool:
    return bool(parse_number(cell) or _INFINITY.fullmatch(cell) or cell.lower() in _TRUTH)


def _width(value: Value) -> int | None:
    """Returns the number of columns that an input takes: None if it is open, and 0 if it takes no table."""
    declared = value.declared
    if declared is None or declared.shape is None:
        return None if declared is None or declared.kind == "tensor" else 0
    if len(declared.shape) != 2:
        return int(len(declared.shape) < 2)
    return width if isinstance(width := declared.shape[1], int) and width > 0 else None


def _folded(title: str) -> str:
    """Converters replace the spaces and punctuation of a column's title with underscores."""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def _named_columns(row: SheetRow, inputs: Sequence[Value], name: str) -> dict[Value, int]:
    cells, names = _cells(row), {value.name for value in inputs}
    loosely = ["" if cell in names else _folded(cell) for cell in cells]
    found = {}
    for value in inputs:
        titles, wanted = (cells, value.name) if value.name in cells else (loosely, _folded(value.name))
        if wanted and titles.count(wanted) > 1:
            raise _refusal(f"Line {row.line} of {name} has several columns for {value.name}. Keep one.")
        if wanted and wanted in titles:
            found[value] = titles.index(wanted)
    return found


def _whole_input(name: str, meant: str, inputs: Sequence[Value]) -> Value:
    """Finds the input that takes all of a file's columns."""
    needed = [value for value in inputs if value.initializer is None]
    named = [value for value in inputs if value.name == (meant or PurePath(name).stem)]
    wide = [value for value in needed if _width(value) not in (0, 1)]
    found = named if named or meant else needed if len(needed) == 1 else wide
    if len(found) != 1:
        listed = list_text([value.name for value in needed], _MOST_LISTED) or "none"
        raise _refusal(
            f"Neither {meant or name} nor a column of the file has the name of an input. "
            f"The model's inputs are {listed}. "
            "Use those names in the header, or say which input the whole file is for."
        )
    if _width(found[0]) == 0:
        raise _refusal(
            f"{name} is a table, and the input {found[0].name} is not a tensor with one or two axes. "
            "Give it in a .npy, .npz or tensor .pb file."
        )
    return found[0]


def _as_matrix(sheet: Sheet, value: Value, name: str) -> tuple[Array, list[str]]:
    is_text = _dtype(value) == "string"
    start = (
        0 if is_text else next((at for at, row in enumerate(sheet.rows) if _is_data(row)), len(sheet.rows))
    )
    header = sheet.rows[start - 1] if start else None
    if header and len(header.cells) == 1 and _width(value) != 1:
        header = None  # It is the table's title.
    table = _Table(name, sheet, header, sheet.rows[start:])
    columns, wanted = table.columns, _width(value)
    if is_text or (not start and columns[1:] and _counts_from_zero(_cells(table.rows[0]))):
        line = table.rows[0].line
        table.notes.append(f"Line {line} of {name} was read as data. If it is a header, remove it.")
    if table.header and _INDEX_TITLE.fullmatch(str(table.header.at(0))) and len(columns) not in (1, wanted):
        columns = columns[1:]
        table.notes.append(f"The first column of {name} has no title, and was left out as an index.")
    if value.declared and len(value.declared.shape or ()) == 1 and len(table.rows) == 1:
        wanted = None  # One row is a vector too.
    if wanted and len(columns) > wanted:
        numeric = [at for at in columns if any(_is_number(str(row.at(at))) for row in table.rows)]
        texts = [at for at in columns if at not in numeric]
        if len(numeric) == wanted and not is_text:
            titles = list_text(list(map(table.title, texts)), _MOST_LISTED)
            table.notes.append(f"Not used from {name}, as they hold no numbers: {titles}.")
            columns = numeric
    if wanted and len(columns) != wanted:
        titles = f" ({list_text(list(map(table.title, columns)), _MOST_LISTED)})" if table.header else ""
        raise _refusal(
            f"{name} has {counted(len(columns), 'column')}{titles}, but the input {value.name} takes "
            f"{wanted:,}. Keep only the model's features, in its order."
        )
    if table.header and columns[1:]:  # The model does not name its features, so the order cannot be checked.
        titles = list_text(list(map(table.title, columns)), _MOST_LISTED)
        table.notes.append(f"{value.name} got the columns in the file's order: {titles}.")
    return table.array(value, columns), table.notes


def _is_data(row: SheetRow) -> bool:
    cells = _cells(row)
    if not cells[0] and _counts_from_zero(cells[1:]):  # The header of a pandas table without titles.
        return False
    return any(map(_is_number, cells)) or all(map(is_missing, cells))


def _counts_from_zero(cells: list[str]) -> bool:
    return len(cells) > 1 and cells == list(map(str, range(len(cells))))


def _dtype(value: Value) -> str:
    return (value.declared and value.declared.dtype) or "float32"


class _Table:
    def __init__(self, name: str, sheet: Sheet, header: SheetRow | None, rows: list[SheetRow]) -> None:
        self._name, self._separator, self.header = name, sheet.separator, header
        self.rows = [row for row in rows if not header or row.cells != header.cells]
        self.notes: list[str] = []
        self._parsed = cache(parse_number)
        if not self.rows:
            raise _refusal(f"{name} has no rows of values. Add a row for each sample, below the header.")
        first = header or self.rows[0]
        every = [first, *self.rows]
        width = max(at + 1 for row in every for at, cell in enumerate(row.cells) if cell != "")
        self.columns = list(range(width))
        for row in self.rows:
            if any(row.cells[len(first.cells) :]) or len(row.cells) < min(width, len(first.cells)):
                raise _refusal(
                    f"Line {row.line} of {name} has {counted(len(row.cells), 'field')}, "
                    f"and line {first.line} has {len(first.cells):,}. Give every row the same fields, "
                    "with quotes around a value that holds the separator."
                )

    def title(self, column: int) -> str:
        return str(self.header.at(column) if self.header else "") or str(column + 1)

    def array(self, value: Value, columns: list[int]) -> Array:
        """Returns these columns in the input's rank and element type."""
        dtype = _dtype(value)
        held = [
            [str(row.at(at)) for row in self.rows] if dtype == "string" else self._numbers(at, dtype)
            for at in columns
        ]
        array = np.stack(
            [np.array(each, object if dtype == "string" else numpy_dtype(dtype)) for each in held], 1
        )
        is_flat = value.declared and value.declared.shape is not None and len(value.declared.shape) < 2
        return array.reshape(-1) if is_flat else array

    def _numbers(self, column: int, dtype: str) -> list[float]:
        from ml_dtypes import finfo, iinfo

        is_whole = dtype == "bool" or "int" in dtype
        limits = None if dtype == "bool" else (iinfo if is_whole else finfo)(numpy_dtype(dtype))
        kind = int if is_whole else float
        low, high = (kind(limits.min), kind(limits.max)) if limits else (0, 1)
        mark, numbers = self._decimal_mark(column), []
        for row in self.rows:
            number = self._number(row, column, mark)
            fits = low <= number <= high and (not is_whole or number == int(number))
            if not fits and (is_whole or math.isfinite(number)):
                raise self._bad_cell(row, column, f"does not fit the input's type, {dtype}. Correct it there")
            numbers.append(kind(number))
        if missing := sum(map(math.isnan, numbers)):
            cells = counted(missing, "missing value")
            self.notes.append(f"NaN was fed for {cells} in column {self.title(column)} of {self._name}.")
        return numbers

    def _number(self, row: SheetRow, column: int, mark: str) -> float:
        cell = str(row.at(column))
        if _INTEGER.fullmatch(cell):
            return int(cell)  # A float would round an id above 2^53.
        if _INFINITY.fullmatch(cell):
            return float(cell)
        if cell.lower() in _TRUTH:
            return _TRUTH[cell.lower()]
        if is_missing(cell):
            return math.nan
        figure = self._parsed(cell)
        if not figure or figure.unit not in _CURRENCIES:
            raise self._bad_cell(row, column, "is not a plain number. Correct it there")
        if figure.is_ambiguous and not mark:
            point, comma = (f"{figure.readings[each]:.15g}" for each in ".,")
            raise self._bad_cell(
                row,
                column,
                f"is {point} with a decimal point, and {comma} with a decimal comma. "
                "Save the file with commas between the fields, and with decimal points",
            )
        return figure.readings.get(mark, next(iter(figure.readings.values())))

    def _decimal_mark(self, column: int) -> str:
        """Infers the mark from the column, or else from the whole file. Returns "" if they do not show it."""
        cells = {str(row.at(column)) for row in self.rows}
        figures = list(map(self._parsed, cells))
        if not any(figure and figure.is_ambiguous for figure in figures):
            return ""
        marks = marks_shown(figures) or marks_shown(
            self._parsed(cell) for row in self.rows for cell in row.cells
        )
        if not marks and self._separator in ", " and not any("," in cell for cell in cells):
            return "."
        return marks.pop() if len(marks) == 1 else ""

    def _bad_cell(self, row: SheetRow, column: int, words: str) -> ViewerError:
        place = f"line {row.line}, column {self.title(column)} of {self._name}"
        return _refusal(f'"{str(row.at(column))[:40]}" in {place} {words}.')


def _refusal(message: str) -> ViewerError:
    return ViewerError("bad_input", message)
