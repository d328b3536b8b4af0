"""Judges what `bench.load` measured, and writes it down."""

import math
import os
import platform
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from bench.load_clients import Log
from bench.load_team import Figure

MOST_SLOWDOWN = 3
MOST_MEMORY_MB = 3000
_START, _END = "<!-- load figures -->", "<!-- end of load figures -->"


@dataclass
class Outcome:
    alone: list[tuple[str, float]]
    """The kind and the seconds of each request of a reader."""
    beside: list[tuple[str, float]]
    done: Counter[str]
    failures: list[str]
    memory_mb: float
    team: list[Figure] = field(default_factory=list)

    @classmethod
    def of(cls, log: Log, memory: int) -> "Outcome":
        """A copy, since requests that are under way fail when the server stops."""
        times = [*log.times["alone"]], [*log.times["beside"]]
        return cls(*times, log.done.copy(), [*log.failures], memory / 1e6)

    @property
    def slowdown(self) -> float:
        return _percentile(self.beside, 95) / _percentile(self.alone, 95)

    def misses(self) -> list[str]:
        found = [f"{count} x {failure}" for failure, count in Counter(self.failures).items()]
        found += [f"no {kind} took place" for kind in ("upload", "run") if not self.done[kind]]
        if not (self.alone and self.beside):
            found.append("no reader was timed")
        elif self.slowdown > MOST_SLOWDOWN:
            found.append(f"the readers' 95th percentile grew {self.slowdown:.1f}x")
        if self.memory_mb > MOST_MEMORY_MB:
            found.append(f"memory reached {self.memory_mb:,.0f} MB")
        found += [f"{each.label}: {each.measured:.3g}" for each in self.team if each.measured > each.limit]
        return found

    def markdown(self) -> str:
        def both(percent: int) -> str:
            alone, beside = (1000 * _percentile(times, percent) for times in (self.alone, self.beside))
            return f"{alone:,.0f} ms alone, {beside:,.0f} ms beside them: {beside / alone:.1f}x"

        return (
            f"On {os.cpu_count()} cores ({platform.system()} {platform.machine()}), "
            f"with {self.done['upload']} uploads and {self.done['run']} runs:\n\n"
            "| | Measured | Limit |\n|---|---|---|\n"
            f"| Failed requests | {len(self.failures)} of {self.done.total() + len(self.failures):,} | 0 |\n"
            f"| Peak memory | {self.memory_mb:,.0f} MB | {MOST_MEMORY_MB:,} MB |\n"
            f"| Readers' 95th percentile | {both(95)} | {MOST_SLOWDOWN}x |\n"
            f"| Readers' median | {both(50)} | |\n"
        ) + "".join(
            f"| {label} | {round(measured, 2):g}{unit} | {limit:g}{unit} |\n"
            for label, measured, limit, unit in self.team
        )

    def by_request(self) -> str:
        lines = ["95th percentile in ms, and count: alone, beside"]
        for kind in sorted({kind for kind, _ in self.alone}):
            phases = [[each for each in times if each[0] == kind] for times in (self.alone, self.beside)]
            cells = (f"{1000 * _percentile(times, 95):8.0f}{len(times):6}" for times in phases)
            lines.append(f"{kind:10}{''.join(cells)}")
        return "\n".join(lines)


def write_into(page: Path, outcome: Outcome) -> None:
    text = page.read_text(encoding="utf-8")
    before, after = text[: text.index(_START)], text[text.index(_END) :]
    page.write_text(f"{before}{_START}\n{outcome.markdown()}{after}", encoding="utf-8")


def _percentile(times: list[tuple[str, float]], percent: int) -> float:
    """By nearest rank."""
    ordered = sorted(seconds for _, seconds in times)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1] if ordered else math.nan
