"""The queries behind the Findings tab."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from viewer.queries.query import AccessRule, Refusal, Route, query
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant

if TYPE_CHECKING:
    from viewer.lint.finding import Finding
    from viewer.lint.report import Report

_OPTIONS: dict[str, Any] = {
    "worker": "background",
    "cached": True,
    "idle_timeout": 2,  # Every page asks once, so the worker can soon free its memory.
    "comparison": Refusal("bad_request", "A comparison has no findings. Ask for those of one of its models."),
    "needs_onnx": True,
}


def findings_of(
    session: Session, variant: Variant = DEFAULT_VARIANT, *, weights: bool = False
) -> list[Finding]:
    from viewer.lint.recorded import copy_findings

    shapes = session.shapes_for(), session.shapes_for(variant)
    return copy_findings(
        session.source, *shapes, session.recorded_findings, session.original, weights=weights
    )


@query(Route("/answers/findings", AccessRule.READ, standalone=True), **_OPTIONS)
def findings(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> Report:
    """Report the findings that need no weight to be read."""
    return report_of(session, findings_of(session, variant), weights=False)


@query(Route("/answers/findings-in-weights", AccessRule.WEIGHTS), **_OPTIONS)
def findings_in_weights(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> Report:
    """Report all findings, including NaN, infinity and overflow in the weights."""
    return report_of(session, findings_of(session, variant, weights=True), weights=True)


def report_of(session: Session, found: list[Finding], *, weights: bool) -> Report:
    from viewer.lint.report import report

    return report(found, session.keys) | {"weights_read": weights}
