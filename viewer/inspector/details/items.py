"""The rows that a panel is made of. static/js/inspector/items.js draws each type.

Every number from a model travels as text, so that it is shown exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct


class Link(Struct, omit_defaults=True):
    name: str
    key: str
    operator: str = ""
    """For a node, whose name may be empty."""


class Tie(Struct, omit_defaults=True):
    """A line under an entry that says where its value comes from or goes."""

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
    """When the text is cut, the key that gives what follows."""
    size: str = ""
    """When the text is cut, how long the whole is."""
    tensor: str = ""
    """The key under which the tensor view opens it."""


class EntryItem(Item):
    """A value, node or graph, with what leads to and from it."""

    label: str = ""
    link: Link | None = None
    detail: str = ""
    contents: str = ""
    note: str = ""
    tag: str = ""
    hint: str = ""
    ties: Sequence[Tie] = ()
    root: str = ""
    """The key under which it can be shown alone."""
    tensor: str = ""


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
    """The page hides it once the findings say the same, at greater length."""


class Fold(Item):
    title: str
    items: Sequence[Item]


class More(Item):
    key: str
    count: int
