"""Finds the ranges of a sequence that repeat with a period."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from operator import eq


def periodic_spans(items: Sequence[Hashable], longest_period: int) -> Iterator[tuple[int, int, int]]:
    """Yield the start, stop and period of each maximal range of two periods or more. They may overlap."""
    for period in range(1, min(longest_period, len(items) // 2) + 1):
        start = 0
        for matches, span in groupby(map(eq, items, items[period:])):
            length = len(list(span))
            if matches and length >= period:
                yield start, start + length + period, period
            start += length
