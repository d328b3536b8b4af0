"""The rule that a model has no errors, other than those that the user accepts."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.gating.records import RuleResult
from viewer.gating.rules import Accepted
from viewer.ir.text import counted, list_text
from viewer.lint.finding import Finding

_MOST_LISTED = 4


def without_errors(found: Sequence[Finding], accept: Sequence[Accepted]) -> RuleResult:
    errors = [each for each in found if each.severity == "error"]
    left = [each for each in errors if not _is_accepted(each, accept)]
    accepted = f", apart from {len(errors) - len(left):,} accepted" if len(left) < len(errors) else ""
    if left:
        message = f"The model has {counted(len(left), 'error')}{accepted}."
        return RuleResult("errors", "fail", message, list(map(finding_text, left)))
    if any(each.rule == "weights-left-out" and not _is_accepted(each, accept) for each in found):
        return RuleResult("errors", "unknown", "The model is a copy without weights. Use the original.")
    return RuleResult("errors", "pass", f"The model has no errors{accepted}.")


def unused_accepts(found: Sequence[Finding], accept: Sequence[Accepted]) -> list[str]:
    return [
        f"accept lists {each.rule}{f' at {each.at}' if each.at else ''}, which was not found."
        for each in accept
        if not any(one.rule == each.rule and each.at in (None, *_places(one)) for one in found)
    ]


def finding_text(finding: Finding) -> str:
    places = list_text(_places(finding), _MOST_LISTED)
    return f"{finding.rule}{f' at {places}' if places else ''}: {finding.message}"


def _places(finding: Finding) -> list[str]:
    """Name the places as `viewer check` does."""
    return list(dict.fromkeys(each.name or each.id for each in finding.nodes or finding.values))


def _is_accepted(finding: Finding, accept: Sequence[Accepted]) -> bool:
    """Every place of a finding must be accepted, or a new fault would hide behind a known one."""
    allowed = {each.at for each in accept if each.rule == finding.rule}
    places = _places(finding)
    return None in allowed or (bool(places) and allowed.issuperset(places))
