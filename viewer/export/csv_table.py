"""Rows as CSV that a spreadsheet opens safely."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable

from msgspec import Struct, structs

_FORMULA = re.compile(r"\s*[=+\-@]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def csv_table(kind: type[Struct], rows: Iterable[Struct]) -> bytes:
    """A column for each field. An unknown is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(kind.__struct_fields__)
    writer.writerows(map(_cell, structs.astuple(row)) for row in rows)
    return out.getvalue().encode(errors="replace")


def _cell(content: object) -> object:
    """A model's text must neither run as a formula nor steer the terminal."""
    if not isinstance(content, str):
        return content
    return "'" * bool(_FORMULA.match(content)) + _CONTROL.sub(lambda found: repr(found[0])[1:-1], content)
