"""Parses numbers as spreadsheets write them, with separators, signs and units."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

_SPACES = "'\u2019 \u00a0\u202f\u2009"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?P<currency>[$€£¥])? ?(?P<late_sign>-)?"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_SPACES}]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<end_sign>-)?"
    rf"\s*(?P<unit>[%$€£¥x\u00d7]|[num\u00b5\u03bc]?s|[kKMGT]?i?B|dB|[kKMGT])?(?(open)\))",
    re.ASCII,
)
_MISSING = re.compile(r"|[-\u2013\u2014?]+|n/?a|nan|null|none|[-+]?inf(inity)?|#[\w/]+[!?]?", re.IGNORECASE)
_PLAIN = {0x2212: ord("-")} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
"""Translates the minus sign and full-width characters to ASCII."""
_SECONDS = {"ns": 1e-9, "\u00b5s": 1e-6, "ms": 1e-3, "s": 1.0}
_BYTES = {"B": 1.0, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_COUNTS = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def _grammar(mark: str, separator: str) -> re.Pattern[str]:
    between = f"[{separator}{_SPACES}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{between}\d{{3}})+|[1-9]\d?(?:{between}\d\d)+{between}\d{{3}}"
    return re.compile(rf"({grouped}|\d*)(?:[{mark}](\d*))?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class ParsedNumber(NamedTuple):
    readings: dict[str, float]
    """The number for each decimal mark with which the text is valid."""
    unit: str = ""

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


def is_missing(cell: str | float) -> bool:
    """Tells whether a cell stands for a missing value."""
    return bool(_MISSING.fullmatch(cell)) if isinstance(cell, str) else not math.isfinite(cell)


def parse_number(cell: str | float) -> ParsedNumber | None:
    if not isinstance(cell, str):
        return ParsedNumber(dict.fromkeys(_GRAMMARS, cell)) if math.isfinite(cell) else None
    found = _NUMBER.fullmatch(re.sub(r"\s", " ", cell.translate(_PLAIN).removeprefix("'")))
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
    return ParsedNumber(readings, unit) if readings else None


def marks_shown(figures: Iterable[ParsedNumber | None]) -> set[str]:
    """Returns the decimal marks of the numbers that can be read in only one way."""
    return {mark for each in figures if each and len(each.readings) == 1 for mark in each.readings}


def common_unit(units: list[str]) -> tuple[str, dict[str, float]] | None:
    """Returns a common unit and the factor for each given unit, or None if they cannot be converted."""
    distinct = set(units)
    if distinct <= _COUNTS.keys():
        return "", _COUNTS
    commonest = max(sorted(distinct), key=units.count)
    for family in ({commonest: 1.0}, _SECONDS, _BYTES):
        if distinct <= family.keys():
            return commonest, {unit: family[unit] / family[commonest] for unit in distinct}
    return None
