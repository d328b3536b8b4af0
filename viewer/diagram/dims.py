"""Shapes and types in little room. A number is never cut: a wrong one is worse than none."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from viewer.diagram.fit import columns, fit
from viewer.ir import Dim, ValueType
from viewer.ir.text import dim_text, type_text

_LONG_WORD = re.compile(r"[^\W\d]\w{5,}")
_WORD = re.compile(r"[^\W\d]\w*")
_NEEDLESS = re.compile(r"(?<=[^\W_])_(?:size|length|len)$|(?<=seq)uence(?![a-z])")
_SHORT_DTYPE = re.compile(r"^(b?f)loat(?=\d)|^([iu])(?:nt|int)(?=\d)")
_LONGEST_DIM = 60


def _spellings(dims: Sequence[Dim]) -> Iterator[list[str]]:
    """The dims in ever shorter forms."""
    texts = [dim_text(dim) for dim in dims]
    texts = [fit(text, _LONGEST_DIM) if columns(text) <= _LONGEST_DIM else "…" for text in texts]
    yield texts
    spoken = {word: _NEEDLESS.sub("", word) for text in texts for word in _WORD.findall(text)}
    if len(set(spoken.values())) == len(spoken):  # As people say them: batch, seq, past_seq.
        texts = [_WORD.sub(lambda found: spoken[found[0]], text) for text in texts]
        yield texts
    words = {word for text in texts for word in _LONG_WORD.findall(text)}
    for length in (8, 5, 3):
        short = {word: word[:length].rstrip("_") + "…" if len(word) > length + 1 else word for word in words}
        if words and len(set(short.values())) == len(words):
            yield [_LONG_WORD.sub(lambda found, s=short: s[found[0]], text) for text in texts]  # type: ignore[misc]
    for longest in (8, 1):
        yield [
            t if isinstance(d, int) or len(t) <= longest else "…" for d, t in zip(dims, texts, strict=True)
        ]


def fit_dims(dims: Sequence[Dim], room: int) -> str:
    for texts in _spellings(dims):
        text = f"[{', '.join(texts)}]"
        if columns(text) <= room:
            return text
    return fit_list(texts, room)


def fit_flow(taken: Sequence[Dim], given: Sequence[Dim], room: int) -> str:
    """Both shapes in one spelling, so that a symbol reads the same on either side of the arrow."""
    for texts in _spellings([*taken, *given]):
        ends = texts[: len(taken)], texts[len(taken) :]
        text = " → ".join(f"[{', '.join(end)}]" for end in ends)
        if columns(text) <= room:
            return text
    return " → ".join(fit_list(end, (room - 3) // 2) for end in ends)


def fit_list(texts: Sequence[str], room: int) -> str:
    """As many whole items as fit."""
    whole = f"[{', '.join(texts)}]"
    if columns(whole) <= room:
        return whole
    text = "["
    for item in texts:
        if columns(text) + columns(item) + 4 > room:
            break
        text += item + ", "
    return text + "…]"


@lru_cache(maxsize=4096)
def label_lines(value_type: ValueType, room: int) -> tuple[str, ...]:
    """An edge's type on one or two lines of so many columns; none when there is too little room."""
    if value_type.kind != "tensor":
        return (fit(type_text(value_type), room),) if room >= 8 else ()
    dtype = _SHORT_DTYPE.sub(lambda found: found[1] or found[2], value_type.dtype or "")
    if value_type.shape is not None:
        for texts in _spellings(value_type.shape):
            lines = _wrap(dtype, texts, room)
            if lines:
                return lines
        dtype += "[…]" if value_type.shape else ""
    return (dtype,) if 0 < len(dtype) <= room else ()


def _wrap(dtype: str, texts: list[str], room: int) -> tuple[str, ...]:
    whole = f"{dtype}[{', '.join(texts)}]"
    if columns(whole) <= room:
        return (whole,)
    splits = [
        (f"{dtype}[{', '.join(texts[:at])},", f"{', '.join(texts[at:])}]") for at in range(1, len(texts))
    ]
    splits.append((dtype, whole[len(dtype) :]))
    best = min(splits, key=lambda lines: max(map(columns, lines)))
    return best if max(map(columns, best)) <= room else ()
