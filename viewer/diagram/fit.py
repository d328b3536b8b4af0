"""Measures monospace text in columns, and makes it fit."""

from __future__ import annotations

import math
import re
import unicodedata

from viewer.diagram.scene import CHAR_WIDTH

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def pixels(count: int, size: int) -> int:
    return math.ceil(count * size * CHAR_WIDTH)


def fit(text: str, room: int) -> str:
    """One line of at most so many columns. The middle goes, since names differ at both ends."""
    if len(text) > 2 * room:
        text = text[:room] + "…" + text[-room:]
    if not text.isprintable():
        text = _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)
    if columns(text) <= room:
        return text
    head = _take(text, room // 2)
    return head + "…" + _take(text[::-1], room - 1 - columns(head))[::-1]


def _take(text: str, room: int) -> str:
    text = text[: max(room, 0)]
    while text and columns(text) > room:
        text = text[:-1]
    return text


def short_name(name: str) -> str:
    """What tells a value apart in an exporter's path: `/encoder/layer.0/Mul_output_0` is `Mul`."""
    return name.removesuffix("_output_0").rpartition("/")[2] or name
