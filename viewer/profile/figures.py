"""Numbers as spreadsheets spell them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

_SPACES = "'\u2019 \u00a0\u202f\u2009"
_FIGURE = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?P<currency>[$€£¥])? ?(?P<late_sign>-)?"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_SPACES}]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<end_sign>-)?"
    rf"\s*(?P<unit>[%$€£¥x\u00d7]|[num\u00b5\u03bc]?s|[kKMGT]?i?B|dB|[kKMGT])?(?(open)\))",
    re.ASCII,
)
_GAPS = re.compile(r"|[-\u2013\u2014?]+|n/?a|nan|null|none|[-+]?inf(inity)?|#[\w/]+[!?]?", re.IGNORECASE)
_PLAIN = {0x2212: ord("-")} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
"""The minus sign and the full-width forms, in ASCII."""
_SECONDS = {"ns": 1e-9, "\u00b5s": 1e-6, "ms": 1e-3, "s": 1.0}
_BYTES = {"B": 1.0, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_COUNTS = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def _grammar(mark: str, separator: str) -> re.Pattern[str]:
    between = f"[{separator}{_SPACES}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{between}\d{{3}})+|[1-9]\d?(?:{between}\d\d)+{between}\d{{3}}"
    return re.compile(rf"({grouped}|\d*)(?:[{mark}](\d*))?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Figure(NamedTuple):
    readings: dict[str, float]
    """By the decimal mark under which it is a number."""
    unit: str = ""

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


def is_gap(cell: str | float) -> bool:
    """Whether it says that there is no value."""
    return bool(_GAPS.fullmatch(cell)) if isinstance(cell, str) else not math.isfinite(cell)


def figure_of(cell: str | float) -> Figure | None:
    if not isinstance(cell, str):
        return Figure(dict.fromkeys(_GRAMMARS, cell)) if math.isfinite(cell) else None
    found = _FIGURE.fullmatch(re.sub(r"\s", " ", cell.translate(_PLAIN).removeprefix("'")))
    if not found:
        return None
    sign = "-" if found["open"] or "-" in (found["sign"], found["late_sign"], found["end_sign"]) else ""
    readings = {}
    for mark, grammar in _GRAMMARS.items():
        if parts := grammar.fullmatch(found["digits"]):
            whole = re.sub(r"\D", "", parts[1])
            if found["exponent"] and whole != parts[1]:
                continue
            if math.isfinite(number := float(f"{sign}0{whole}.{parts[2] or 0}{found['exponent'] or ''}")):
                readings[mark] = number
    unit = re.sub("[u\u03bc]", "\u00b5", found["unit"] or found["currency"] or "")
    return Figure(readings, unit) if readings else None


def marks_shown(figures: Iterable[Figure | None]) -> set[str]:
    """The decimal marks of those that can be read in only one way."""
    return {mark for each in figures if each and len(each.readings) == 1 for mark in each.readings}


def common_unit(units: list[str]) -> tuple[str, dict[str, float]] | None:
    """One unit for all of these, and each one's factor. None if they do not convert."""
    distinct = set(units)
    if distinct <= _COUNTS.keys():
        return "", _COUNTS
    commonest = max(sorted(distinct), key=units.count)
    for family in ({commonest: 1.0}, _SECONDS, _BYTES):
        if distinct <= family.keys():
            return commonest, {unit: family[unit] / family[commonest] for unit in distinct}
    return None
