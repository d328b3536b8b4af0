"""The results of `viewer.check`, `diff`, `info` and `gate`. Members are named as the keys of `--json`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import msgspec

from viewer.gating.records import Measure, RuleResult, Verdict, decode_report
from viewer.gating.report import report_markdown, report_text
from viewer.ir import Dim
from viewer.ir.text import counted, list_text
from viewer.terminal import terminal_text

_MOST_NAMES = 3


@dataclass(frozen=True, repr=False, kw_only=True)
class Result:
    _json: str = field(compare=False)

    def to_json(self) -> str:
        """Return all that the command prints with `--json`."""
        return self._json

    def _lines(self) -> list[str]:
        """List the verdict, and then the reasons for it."""
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n  ".join(map(terminal_text, self._lines()))

    def __repr__(self) -> str:
        # pytest shows this for a failed assert, on one line.
        return f"<{type(self).__name__}: {' '.join(map(terminal_text, self._lines()))}>"


R = TypeVar("R", bound=Result)


def decoded(kind: type[R], text: str) -> R:
    # JSON holds an integer beyond 2^53 as a string, which only the lax mode converts.
    return msgspec.convert(msgspec.json.decode(text) | {"_json": text}, kind, strict=False)


@dataclass(frozen=True)
class Part:
    """A node or a value."""

    id: str
    name: str
    key: str
    op_type: str | None = None


@dataclass(frozen=True)
class Finding:
    rule: str
    title: str
    severity: str
    message: str
    fix: str
    nodes: Sequence[Part]
    values: Sequence[Part]
    bytes: int | None

    def __str__(self) -> str:
        places = list_text([part.name or part.id for part in self.nodes or self.values], _MOST_NAMES)
        return f"{self.severity} [{self.rule}]{f' at {places}' if places else ''}: {self.message}"


@dataclass(frozen=True)
class TargetVerdict:
    title: str
    verdict: str
    summary: str

    def __bool__(self) -> bool:
        return self.verdict == "yes"


@dataclass(frozen=True)
class Fallback:
    name: str
    op_type: str
    reason: str
    message: str


@dataclass(frozen=True)
class Partitions:
    estimate: bool
    count: int
    nodes: int
    nodes_on_device: int
    node_share: float | None
    mac_share: float | None
    crossing_bytes: int | None
    fallback: Sequence[Fallback]


@dataclass(frozen=True, repr=False)
class Check(Result):
    """It is true if no finding is an error and, with a target, the verdict is "yes"."""

    findings: Sequence[Finding]
    counts: Mapping[str, int]
    weights_read: bool
    target: TargetVerdict | None = None
    partitions: Partitions | None = None

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.findings if each.severity == "error"]

    def __bool__(self) -> bool:
        return not self.errors and (self.target is None or bool(self.target))

    def _lines(self) -> list[str]:
        lines = [f"{counted(len(self.errors), 'error')}.", *map(str, self.errors)]
        if (target := self.target) is not None:
            lines.insert(0, f"{target.title}: {target.verdict}. {target.summary}")
        return lines


@dataclass(frozen=True)
class Figure:
    value: int | None
    at_least: int | None
    at_most: int | None
    assumed: Mapping[str, int]


@dataclass(frozen=True)
class Growth:
    old: Figure
    new: Figure
    change: int | None
    percent: float | None
    note: str


@dataclass(frozen=True)
class Difference:
    kind: str
    name: str
    old: str | None
    new: str | None


@dataclass(frozen=True, kw_only=True)
class ChangedNode(Part):
    old: Part
    differences: Sequence[Difference]


@dataclass(frozen=True, kw_only=True)
class ChangedWeight(Part):
    old: Part
    old_type: str
    new_type: str
    differing: int | None
    max_difference: float | None
    mean_difference: float | None
    problem: str | None


@dataclass(frozen=True)
class Conversion:
    problems: Sequence[str]
    """What the conversion does not explain."""


@dataclass(frozen=True, repr=False)
class Diff(Result):
    """It is true only if the models were shown to be equal. The lists are None unless both are ONNX files."""

    equal: bool
    different: bool
    breaks_callers: bool
    summary: Sequence[str]
    growth: Mapping[Literal["file_bytes", "parameters", "macs"], Growth]
    added: Sequence[Part] | None = None
    removed: Sequence[Part] | None = None
    changed: Sequence[ChangedNode] | None = None
    model: Sequence[Difference] | None = None
    weights_added: Sequence[Part] | None = None
    weights_removed: Sequence[Part] | None = None
    weights_changed: Sequence[ChangedWeight] | None = None
    weights_unknown: Sequence[ChangedWeight] | None = None
    conversion: Conversion | None = None

    def __bool__(self) -> bool:
        return self.equal

    def _lines(self) -> list[str]:
        if self.equal:
            return ["No differences."]
        lines = ["The models differ." if self.different else "It is not known whether the models are equal."]
        if unknown := self.weights_unknown:
            lines.append(f"{counted(len(unknown), 'weight')} could not be compared. {unknown[0].problem}")
        return lines + [f"{sentence}." for sentence in self.summary]


@dataclass(frozen=True)
class Port:
    """An input or an output of the model."""

    name: str
    type: str
    dtype: str | None
    shape: tuple[Dim, ...] | None


@dataclass(frozen=True)
class Assumed:
    dims: Mapping[str, int]
    macs: int | None
    peak_activation_bytes: int | None


@dataclass(frozen=True, repr=False)
class Info(Result):
    """A figure that is not known is None."""

    format: str
    producer: str
    ir_version: int
    opsets: Mapping[str, int]
    metadata: Mapping[str, str]
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    nodes: int
    operators: Mapping[str, int]
    file_bytes: int
    """The size of the model file alone."""
    parameters: int
    weight_bytes: int
    macs: int | None
    peak_activation_bytes: int | None
    assumed: Assumed | None
    missing_files: Sequence[str]

    @property
    def total_bytes(self) -> int | None:
        """Return the size with the data files, or None if one is missing."""
        return None if self.missing_files else int(msgspec.json.decode(self._json)["overview"]["total_bytes"])

    def _lines(self) -> list[str]:
        macs = "unknown" if self.macs is None else f"{self.macs:,}"
        sizes = (
            counted(self.nodes, "node"),
            counted(self.parameters, "parameter"),
            counted(self.file_bytes, "byte"),
        )
        return [f"{', '.join(sizes)}, {macs} MACs."]


@dataclass(frozen=True, repr=False)
class Gate(Result):
    """It is true only if every rule was judged and holds."""

    verdict: Verdict
    rules: Sequence[RuleResult]
    measures: Sequence[Measure]
    changes: Sequence[str]
    notes: Sequence[str]

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def to_markdown(self) -> str:
        """Return the report that `--markdown` writes."""
        return report_markdown(decode_report(self._json.encode()))

    def __str__(self) -> str:
        return report_text(decode_report(self._json.encode()))

    def _lines(self) -> list[str]:
        unmet = [each for verdict in ("fail", "unknown") for each in self.rules if each.verdict == verdict]
        return [f"{self.verdict}.", *(" ".join([f"{e.rule}:", e.message, *e.details]) for e in unmet)]
