"""A finding: one error or source of waste in a model, and its location."""

from __future__ import annotations

from dataclasses import dataclass

from viewer.ir import CallStack, Node, Value
from viewer.lint.rules import RULES, Severity

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

_LONGEST_NAME = 80


@dataclass(frozen=True, slots=True)
class Finding:
    """One finding. Its message omits the node's name, so that equal findings on many nodes can be merged."""

    rule: str
    """A key of RULES."""
    severity: Severity
    message: str
    fix: str = ""
    """How to fix it. If empty, the rule's default fix is shown."""
    nodes: tuple[Node, ...] = ()
    bytes: int | None = None
    """The number of wasted bytes in the file."""
    values: tuple[Value, ...] = ()
    calls: CallStack = ()
    """The call stack of `nodes` and `values`."""
    convert_to: int | None = None
    """An opset to which converting the model would fix the problem."""


def found(
    rule: str,
    message: str,
    *parts: Node | Value,
    severity: Severity | None = None,
    fix: str = "",
    cost: int | None = None,
    calls: CallStack = (),
    convert_to: int | None = None,
) -> Finding:
    """Create a finding. Its severity is the rule's default unless one is given."""
    nodes = tuple(dict.fromkeys(part for part in parts if isinstance(part, Node)))
    values = tuple(dict.fromkeys(part for part in parts if isinstance(part, Value)))
    return Finding(
        rule, severity or RULES[rule].severity, message, fix, nodes, cost, values, calls, convert_to
    )


def quoted(name: str) -> str:
    """Quote a name from the model for use in a message, shortening a long one."""
    return '"' + (name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]) + '"'
