"""The rows that a panel is made of. static/js/inspector/items.js draws each type.

Every number from a model is sent as text, so that it is shown exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct


class Link(Struct, omit_defaults=True):
    name: str
    key: str
    operator: str = ""
    """Set for a node, because its name may be empty."""


class SymbolLink(Struct):
    """A generated symbol in a row's shape, the key of the part at which it arises, and the reason."""

    name: str
    key: str
    note: str


class Tie(Struct, omit_defaults=True):
    """A line under an entry that says where its value comes from or where it goes."""

    direction: Literal["in", "out"]
    word: str = ""
    link: Link | None = None


class Item(Struct, tag_field="type", tag=lambda name: name.removesuffix("Item").lower(), omit_defaults=True):
    pass


class FactItem(Item):
    label: str
    text: str = ""
    link: Link | None = None
    note: str = ""
    tag: str = ""
    hint: str = ""
    style: Literal["code", "plain", "muted", "danger"] = "code"
    rest: str = ""
    """If the text is cut short, the key with which to request the rest."""
    size: str = ""
    """If the text is cut short, its full length."""
    tensor: str = ""
    """The key that opens this row's tensor in the tensor view."""
    symbols: Sequence[SymbolLink] = ()


class EntryItem(Item):
    """A row for a value, node or graph, with links to its sources and destinations."""

    label: str = ""
    link: Link | None = None
    detail: str = ""
    contents: str = ""
    note: str = ""
    tag: str = ""
    hint: str = ""
    ties: Sequence[Tie] = ()
    root: str = ""
    """The view root that shows only this graph or call."""
    fold: Fold | None = None
    """The members of a row that stands for several values."""
    tensor: str = ""
    symbols: Sequence[SymbolLink] = ()


class Prose(Item):
    tree: Sequence[Any]
    term: str = ""
    note: str = ""


class FrameItem(Item):
    file: str
    line: int
    function: str
    code: str


class Notice(Item):
    text: str
    tone: Literal["quiet", "warning", "danger"] = "quiet"
    action: Literal["", "add_files"] = ""
    is_conflict: bool = False
    """Whether this reports a shape conflict. The page hides it once a finding gives the full report."""


class Fold(Item):
    title: str
    items: Sequence[Item]


class More(Item):
    key: str
    count: int
