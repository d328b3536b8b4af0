"""Finds matched values that differ only because two models arrange the same elements in different steps."""

from __future__ import annotations

from collections.abc import Mapping

from viewer.ir import Value
from viewer.run.records import Divergence

_REARRANGING = frozenset({"Expand", "Flatten", "Reshape", "Shape", "Squeeze", "Transpose", "Unsqueeze"})
_REMAINING_SHARE = 0.05
"""The share of a value's error that may remain in the next compared values."""
_REMAINING_AFTER_SHAPE = 0.5
"""The same for a value of another shape. Elements in a wrong order give an error of about 1."""


def rearranged(divergences: Mapping[Value, Divergence]) -> dict[Value, set[Value]]:
    """Returns each such value with the next compared values, in which its difference is gone.

    `divergences` is in execution order.
    """
    found: dict[Value, set[Value]] = {}
    for value, divergence in reversed(list(divergences.items())):
        if divergence.is_output or divergence.verdict != "apart":
            continue
        if not (value.producer and value.producer.op_type in _REARRANGING):
            continue
        later = _next_compared(value, divergences, found)
        share = _REMAINING_AFTER_SHAPE if divergence.relative_error is None else _REMAINING_SHARE
        if later and all(_error(divergences[each]) < share * _error(divergence) for each in later):
            found[value] = later
    return found


def _error(divergence: Divergence) -> float:
    """Another shape or a NaN counts as a complete difference."""
    return 1 if divergence.verdict == "apart" and divergence.note else divergence.relative_error or 0


def _next_compared(
    start: Value, divergences: Mapping[Value, Divergence], passed: Mapping[Value, object]
) -> set[Value]:
    found, seen, pending = set(), set(), [start]
    while pending:
        for value in (each for use in pending.pop().uses for each in use.node.outputs if each):
            if value in seen:
                continue
            seen.add(value)
            if (
                value in divergences
                and value not in passed
                and divergences[value].verdict != "not_comparable"
            ):
                found.add(value)
            else:
                pending.append(value)
    return found
