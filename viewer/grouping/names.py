"""The numbers in the names of modules."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

_LAST_NUMBER = re.compile(r"(.*\D|)(\d{1,9})(\D*)", re.DOTALL)


@lru_cache(maxsize=4096)
def numbered(name: str) -> tuple[tuple[str, str], int] | None:
    """`layers.3.mlp` is number 3 of the family (`layers.`, `.mlp`)."""
    found = _LAST_NUMBER.fullmatch(name)
    return ((found[1], found[3]), int(found[2])) if found else None


def is_later_call(name: str, first: str) -> bool:
    """Exporters call them `cell`, `cell_1`, `cell_2`."""
    found = numbered(name)
    return found is not None and found[0] == (first + "_", "")


def range_name(names: Sequence[str]) -> str:
    """`layers.0-31` for these in a row."""
    if all(is_later_call(name, names[0]) for name in names[1:]):
        return names[0]
    parts = [found for name in names if (found := numbered(name))]
    if len(parts) < len(names) or len({family for family, _ in parts}) > 1:
        return f"{names[0]} … {names[-1]}"
    (before, after), numbers = parts[0][0], [number for _, number in parts]
    if {second - first for first, second in pairwise(numbers)} in ({1}, {-1}):
        return f"{before}{numbers[0]}-{numbers[-1]}{after}"
    listed = numbers if len(numbers) <= 4 else [*numbers[:2], "…", numbers[-1]]
    return before + ",".join(map(str, listed)) + after
