"""The raw figures, saved after every run."""

from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec


class Run(msgspec.Struct):
    part: str
    model: str
    tool: str
    outcome: str = "drawn"
    """Or, when there was no picture: "capped", "crashed" or "failed"."""
    figures: dict[str, float] = {}
    """Seconds to the first picture; kB sent; MB of memory; other times in milliseconds."""
    note: str = ""
    """What went wrong after the picture."""


class Figure(NamedTuple):
    value: float | None
    outcome: str = "drawn"
    """With "capped", the value is a lower bound."""


class Results(msgspec.Struct):
    machine: str
    versions: dict[str, str] = {}
    runs: list[Run] = []

    def of(self, part: str, model: str, tool: str) -> list[Run]:
        return [run for run in self.runs if (run.part, run.model, run.tool) == (part, model, tool)]

    def models(self, part: str) -> list[str]:
        return list(dict.fromkeys(run.model for run in self.runs if run.part == part))

    def figure(self, part: str, model: str, tool: str, name: str) -> Figure:
        """The median. A run without a picture is never left out in favour of luckier ones."""
        runs = self.of(part, model, tool)
        values = [run.figures[name] for run in runs if name in run.figures]
        if runs and runs[-1].outcome != "drawn":
            bounded = runs[-1].outcome == "capped" and name in runs[-1].figures
            return Figure(median(values) if bounded else None, runs[-1].outcome)
        return Figure(median(values) if values else None)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def load(path: Path) -> Results:
    return msgspec.json.decode(path.read_bytes(), type=Results)
