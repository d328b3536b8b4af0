"""The job behind `viewer check` and the Findings tab."""

from __future__ import annotations

from typing import TYPE_CHECKING

from viewer.workers.encoding import to_json
from viewer.workers.jobs.targets import PlainTarget, judged
from viewer.workers.original import recorded_findings
from viewer.workers.session import Session
from viewer.workers.sizes import NO_SIZES, PlainSizes

if TYPE_CHECKING:
    from viewer.lint.finding import Finding
    from viewer.lint.recorded import Recorded


def record_of(session: Session) -> list[Recorded] | None:
    """For a shared copy without weights, the findings of the model that it was made from."""
    return recorded_findings(session.path) if session.confine else None


def findings_of(session: Session, sizes: PlainSizes = NO_SIZES, *, weights: bool = False) -> list[Finding]:
    from viewer.lint.recorded import copy_findings

    shapes = session.shapes_for(), session.shapes_for(sizes)
    return copy_findings(session.source, *shapes, record_of(session), session.original, weights=weights)


def findings(
    session: Session, form: str, weights: bool, sizes: PlainSizes, target: PlainTarget | None = None
) -> bytes:
    """`form` is "json", "text" or "all" (text, uncut). The first byte is the exit status, as a digit."""
    from viewer.lint.report import Report, report
    from viewer.lint.text import report_text

    found = findings_of(session, sizes, weights=weights)
    found, verdict = judged(session, target, found) if target else (found, {})
    answer: Report = verdict | report(found, session.keys) | {"weights_read": weights}
    status = b"1" if answer["counts"]["error"] else b"0"
    if form == "json":
        return status + to_json(answer)
    text = report_text(answer, everything=form == "all")
    if target:
        from viewer.targets.verdict import verdict_text

        text += "\n\n" + verdict_text(answer["target"], answer["lowest_opset"], everything=form == "all")
    return status + text.encode(errors="replace")
