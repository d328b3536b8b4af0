"""The rule that the callers of the baseline still work."""

from __future__ import annotations

from viewer.compare.callers import Problem, Side, hidden_breaks
from viewer.compare.diff.comparison import Comparison, Difference
from viewer.gating.records import RuleResult, overall


def keeps_interface(found: Comparison, old: Side, new: Side, *, must_be_same: bool) -> RuleResult:
    """Judge the declared inputs and outputs, and then what the graphs really take and give."""
    rows = [each for each in found.differences if each.kind in ("input", "output")]
    problems: list[Problem] = [
        ("fail", _row_text(each))
        for each in rows
        if each.breaks_callers or (must_be_same and each.aspect in ("name", "type", "order"))
    ]
    problems = problems or hidden_breaks(old, new)
    verdict = overall(verdict for verdict, _ in problems)
    held, broken = "The baseline's callers still work.", "The baseline's callers break."
    if must_be_same:
        held, broken = "The inputs and outputs are the same.", "The inputs or outputs changed."
    messages = {"pass": held, "fail": broken, "unknown": "The type of an output could not be compared."}
    return RuleResult("interface", verdict, messages[verdict], list(dict.fromkeys(t for _, t in problems)))


def _row_text(row: Difference) -> str:
    if row.aspect == "order":
        return f"The order of the {row.kind}s was {row.old}, and is now {row.new}."
    if row.old is None or row.new is None:
        return f"The {row.kind} {row.name} was {'added' if row.old is None else 'removed'}."
    return (
        f"The {row.kind} {'' if row.aspect == 'name' else row.name + ' '}was {row.old}, and is now {row.new}."
    )
