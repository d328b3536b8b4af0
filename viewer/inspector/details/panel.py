"""A panel and its sections. Rows are built only when sent, so a long list costs no more than a short one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec import structs, to_builtins

from viewer.inspector.details.items import FactItem, Item, More, Notice

CONTINUED = ">>"
"""Separates a part's key from `section/row`, or from `section/row/offset` within a long text."""

_FIRST_ROWS = 12
_NEXT_ROWS = 200
_ADDRESS = re.compile(r"([\w-]+)/(\d{1,9})(?:/(\d{1,12}))?")

T = TypeVar("T")


@dataclass(frozen=True)
class LongFact:
    """A row whose text is too long to send at once. The page requests it in pieces and joins them."""

    fact: FactItem
    piece: Callable[[int, int], str]
    """Returns the text from a start index to a stop index, counted in `unit`s."""
    count: int
    unit: str
    preview: int
    step: int
    size: str = ""
    """The whole length in words, if `count` and `unit` would say it poorly."""


Row = Item | LongFact


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    count: int
    row: Callable[[int], Row]
    is_open: bool = True
    is_list: bool = True
    """Whether the section is a list, whose number of rows is worth showing."""
    first_rows: int = _FIRST_ROWS


@dataclass(frozen=True)
class Panel:
    kind: str
    """The kind of part, as shown in the heading: Node, Initializer, Function and so on."""
    title: str
    sections: Sequence[Section]
    name: str = ""
    summary: str = ""
    notices: Sequence[Notice] = ()
    root: str = ""
    """The view root that shows only this part."""

    def first_page(self, key: str) -> dict[str, Any]:
        return {
            "key": key,
            "kind": self.kind,
            "title": self.title,
            "name": self.name,
            "summary": self.summary,
            "root": self.root,
            "notices": to_builtins(list(self.notices)),
            "sections": [
                {
                    "id": section.id,
                    "title": section.title,
                    "count": section.count if section.is_list else None,
                    "open": section.is_open,
                    "items": _rows(key, section, 0, section.first_rows),
                }
                for section in self.sections
                if section.count
            ],
        }

    def continuation(self, key: str, address: str) -> dict[str, Any] | None:
        """Return more rows (`items`), or more of a long text (`text` and `rest`)."""
        match = _ADDRESS.fullmatch(address)
        section = match and next((found for found in self.sections if found.id == match[1]), None)
        if not match or not section or (position := int(match[2])) >= section.count:
            return None
        if match[3] is None:
            return {"items": _rows(key, section, position, _NEXT_ROWS)}
        row, start = section.row(position), int(match[3])
        if not isinstance(row, LongFact) or start >= row.count:
            return None
        stop = min(start + row.step, row.count)
        rest = _address(key, section, position, stop) if stop < row.count else ""
        return {"text": row.piece(start, stop), "rest": rest}


def listing(
    section_id: str, title: str, things: Sequence[T], row: Callable[[T], Row], *, is_open: bool = True
) -> Section:
    """Build a section with one row for each of `things`."""
    return Section(section_id, title, len(things), lambda position: row(things[position]), is_open)


def fixed(section_id: str, title: str, rows: Iterable[Row | None], *, is_open: bool = True) -> Section:
    """Build a section from a few ready rows, leaving out any that are None."""
    kept = [row for row in rows if row is not None]
    return Section(section_id, title, len(kept), kept.__getitem__, is_open, False, _NEXT_ROWS)


def _rows(key: str, section: Section, start: int, count: int) -> Any:
    # If only a few more rows remain, send them instead of a button that loads them.
    stop = section.count if section.count - start <= count + 4 else start + count
    items = [_item(key, section, position) for position in range(start, stop)]
    if stop < section.count:
        items.append(More(_address(key, section, stop), section.count - stop))
    return to_builtins(items)


def _item(key: str, section: Section, position: int) -> Item:
    row = section.row(position)
    if not isinstance(row, LongFact):
        return row
    return structs.replace(
        row.fact,
        text=row.piece(0, row.preview),
        rest=_address(key, section, position, row.preview),
        size=row.size or f"{row.count:,} {row.unit}",
    )


def _address(key: str, section: Section, *numbers: int) -> str:
    return key + CONTINUED + "/".join((section.id, *map(str, numbers)))
