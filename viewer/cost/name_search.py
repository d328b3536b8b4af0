"""Finds dim names in a formula. One regular expression of all names would try each of them at each place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping


class NameSearch:
    def __init__(self, names: Iterable[str], word: str = r"\w") -> None:
        """A name counts only where no `word` character is next to it. The longest name wins."""
        self._names = frozenset(filter(None, names))
        self._lengths = sorted(set(map(len, self._names)), reverse=True)
        self._start, self._word = re.compile(f"(?<!{word})"), re.compile(word)

    def found_in(self, text: str) -> frozenset[str]:
        return frozenset([text] if text in self._names else (text[a:b] for a, b in self._spans(text)))

    def replaced(self, text: str, new: Mapping[str, str]) -> str:
        pieces, done = [], 0
        for start, end in self._spans(text):
            pieces += [text[done:start], new[text[start:end]]]
            done = end
        return "".join([*pieces, text[done:]])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        done = 0
        for start in (each.start() for each in self._start.finditer(text)):
            for end in (start + length for length in self._lengths) if start >= done else ():
                if end <= len(text) and text[start:end] in self._names and not self._word.match(text, end):
                    yield start, (done := end)
                    break
