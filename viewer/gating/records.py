"""The result of the gate. `viewer gate --json` prints these fields."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

Verdict = Literal["pass", "fail", "unknown"]

EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "fail": 1, "unknown": 2}


@dataclass(frozen=True)
class RuleResult:
    rule: str
    """The rule's key in the rules file, such as `interface` or `max.macs`."""
    verdict: Verdict
    message: str
    details: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Figure:
    """One measurement of one model."""

    value: int | None
    """None if it is not known. `problem` then says why."""
    at_least: int = 0
    problem: str = ""
    at_most: int | None = None
    """Set if the value is not known but has an upper bound."""


@dataclass(frozen=True)
class Measure:
    """One row of the table of before and after."""

    name: str
    """The key that limits it, such as `file_bytes`."""
    title: str
    old: Figure | None
    """None without a baseline."""
    new: Figure


@dataclass(frozen=True)
class GateReport:
    verdict: Verdict
    model: str
    baseline: str | None
    rules: list[RuleResult]
    measures: list[Measure]
    changes: list[str]
    """What changed since the baseline, as sentences."""
    notes: list[str]

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """Combine verdicts. One failure decides, and an unknown never passes."""
    found = set(verdicts)
    return "fail" if "fail" in found else "unknown" if "unknown" in found else "pass"


def decode_report(content: bytes) -> GateReport:
    """Read the response of the `gate` query."""
    from msgspec import json

    return json.decode(content, type=GateReport)
