"""Shortens long texts and lists to the part around their first difference."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from viewer.inspector.details.literals import literal_text

_ITEMS = 12
_CHARACTERS = 200
_LEAD = 20


def first_difference(old: object, new: object) -> int:
    if not (isinstance(old, Sequence) and isinstance(new, Sequence)):
        return 0
    pairs = enumerate(zip(old, new, strict=False))
    # Compare as text, so that NaN equals NaN and 0.0 differs from -0.0.
    places = (place for place, (one, other) in pairs if repr(one) != repr(other))
    return next(places, min(len(old), len(new)))


def text_excerpt(text: str, place: int = 0) -> str:
    start = 0 if place < _CHARACTERS else place - _LEAD
    stop = start + _CHARACTERS
    return ("…" if start else "") + text[start:stop] + ("…" if stop < len(text) else "")


def text_excerpts(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    place = first_difference(old, new)
    return old and text_excerpt(old, place), new and text_excerpt(new, place)


def list_excerpt(items: Sequence[Any], place: int) -> str:
    start = 0 if place < _ITEMS else place
    shown = [text_excerpt(literal_text(item)) for item in items[start : start + _ITEMS]]
    before = [f"… from item {start:,}:"] if start else []
    after = [f"… {len(items):,} in all"] if start + _ITEMS < len(items) else []
    return f"[{' '.join([*before, ', '.join(shown + after)])}]"
