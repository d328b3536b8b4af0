"""One thing that is wrong with a model, or wasteful, and where."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from viewer.ir import Calls, Node, Value
from viewer.lint.rules import RULES

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

_LONGEST_NAME = 80


@dataclass(frozen=True, slots=True)
class Finding:
    """Findings that differ only in where they are get merged, so a message leaves its node's name out."""

    rule: str
    """An id in RULES."""
    severity: Severity
    message: str
    fix: str = ""
    """Empty for the rule's usual fix."""
    nodes: tuple[Node, ...] = ()
    keys: tuple[str, ...] = ()
    """Where its badges go. Empty for the keys of `nodes`, or, with no nodes, of `values`."""
    bytes: int | None = None
    """What the waste costs in the file."""
    values: tuple[Value, ...] = ()
    calls: Calls = ()
    """The calls through which `nodes` and `values` are seen."""
    convert_to: int | None = None
    """The opset that would put it right."""


def found(
    rule: str,
    message: str,
    *parts: Node | Value,
    severity: Severity | None = None,
    fix: str = "",
    cost: int | None = None,
    calls: Calls = (),
) -> Finding:
    """A finding at its rule's usual severity."""
    nodes = tuple(dict.fromkeys(part for part in parts if isinstance(part, Node)))
    values = tuple(dict.fromkeys(part for part in parts if isinstance(part, Value)))
    return Finding(rule, severity or RULES[rule].severity, message, fix, nodes, (), cost, values, calls)


def quoted(name: str) -> str:
    """A name from the model, as it stands in a message."""
    return '"' + (name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]) + '"'
