"""Fits names, shapes and types into a number of monospace columns.

A number is never cut, because a wrong number is worse than none.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from viewer.diagram.scene import CHAR_WIDTH
from viewer.ir import Dim, ValueType
from viewer.ir.text import dim_text, type_text

_OPERATOR = re.compile(r" (//|[-+*]) ")
_WHOLE_FORMS = 3
"""How many of the forms that `_abbreviations` yields leave out no dim."""
_SHORT_DTYPE = re.compile(r"^(b?f)loat(?=\d)|^([iu])(?:nt|int)(?=\d)")
_LONGEST_DIM = 60
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def _abbreviations(dims: Sequence[Dim]) -> Iterator[tuple[list[str], str]]:
    """Yield the texts of the dims and their separator, in shorter and shorter forms.

    A name is shown whole or not at all, so that it is the same all over the picture.
    """
    texts = [dim_text(dim) for dim in dims]
    texts = [fit(text, _LONGEST_DIM) if columns(text) <= _LONGEST_DIM else "…" for text in texts]
    yield texts, ", "
    texts = [_OPERATOR.sub(r"\1", text) for text in texts]
    yield texts, ", "
    yield texts, ","
    for longest in (8, 1):
        kept = (isinstance(dim, int) or len(text) <= longest for dim, text in zip(dims, texts, strict=True))
        yield [text if is_kept else "…" for text, is_kept in zip(texts, kept, strict=True)], ", "


def fit_dims(dims: Sequence[Dim], room: int) -> str:
    for texts, separator in _abbreviations(dims):
        text = f"[{separator.join(texts)}]"
        if columns(text) <= room:
            return text
    return fit_list(texts, room)


def fit_flow(taken: Sequence[Dim], given: Sequence[Dim], room: int) -> str:
    """Write "input → output" shapes. If both do not fit whole, write only the output."""
    for texts, separator in islice(_abbreviations([*taken, *given]), _WHOLE_FORMS):
        text = " → ".join(f"[{separator.join(end)}]" for end in (texts[: len(taken)], texts[len(taken) :]))
        if columns(text) <= room:
            return text
    return "→ " + fit_dims(given, room - 2)


def fit_list(texts: Sequence[str], room: int) -> str:
    """Write a list with as many whole items as fit in `room` columns."""
    whole = f"[{', '.join(texts)}]"
    if columns(whole) <= room:
        return whole
    text = "["
    for item in texts:
        if columns(text) + columns(item) + 4 > room:
            break
        text += item + ", "
    return text + "…]"


def short_dtype(dtype: str) -> str:
    return _SHORT_DTYPE.sub(lambda found: found[1] or found[2], dtype)


@lru_cache(maxsize=4096)
def label_lines(value_type: ValueType, room: int, most_lines: int = 2) -> tuple[str, ...]:
    """Write an edge's type on one or two lines of `room` columns. Return no lines if it does not fit."""
    if value_type.kind != "tensor":
        return (fit(type_text(value_type), room),) if room >= 8 else ()
    dtype = short_dtype(value_type.dtype or "")
    if value_type.shape is not None:
        for texts, separator in _abbreviations(value_type.shape):
            lines = _wrap(dtype, texts, separator, room)
            if 0 < len(lines) <= most_lines:
                return lines
        dtype += "[…]" if value_type.shape else ""
    return (dtype,) if 0 < len(dtype) <= room else ()


def _wrap(dtype: str, texts: list[str], separator: str, room: int) -> tuple[str, ...]:
    join = separator.join
    whole = f"{dtype}[{join(texts)}]"
    if columns(whole) <= room:
        return (whole,)
    splits = [(f"{dtype}[{join(texts[:at])},", f"{join(texts[at:])}]") for at in range(1, len(texts))]
    splits.append((dtype, whole[len(dtype) :]))
    best = min(splits, key=lambda lines: max(map(columns, lines)))
    return best if max(map(columns, best)) <= room else ()


def columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def pixels(count: int, size: int) -> int:
    return math.ceil(count * size * CHAR_WIDTH)


def fit(text: str, room: int) -> str:
    """Shorten text to one line of `room` columns.

    The middle is removed, because names differ at both ends.
    """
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
