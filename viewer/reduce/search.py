"""Finds a small subsequence that still fails, by bisection and then by delta debugging."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Item = TypeVar("Item")


def minimise(items: list[Item], fails: Callable[[list[Item]], bool]) -> list[Item]:
    """Returns a failing subsequence of `items`, which must fail, from which no one item can be removed.

    Failure need not be monotonic, because only a subsequence that was seen to fail is ever kept.
    """
    items = _shortest(items, lambda kept, length: kept[:length], fails)
    items = _shortest(items, lambda kept, length: kept[-length:], fails)
    size = len(items) // 2
    while size and len(items) > 1:
        before, start = len(items), 0
        while start < len(items):
            rest = items[:start] + items[start + size :]
            if rest and fails(rest):
                items = rest
            else:
                start += size
        size = size // 2 or int(len(items) < before)
    return items


def _shortest(
    items: list[Item], part: Callable[[list[Item], int], list[Item]], fails: Callable[[list[Item]], bool]
) -> list[Item]:
    passing, failing = 0, len(items)
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails(part(items, middle)) else (middle, failing)
    return part(items, failing)
