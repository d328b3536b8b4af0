"""The job behind `viewer check` and the Findings tab."""

from viewer.workers.encoding import to_json
from viewer.workers.jobs.targets import PlainTarget, judged
from viewer.workers.session import Session
from viewer.workers.sizes import PlainSizes


def findings(
    session: Session, form: str, weights: bool, sizes: PlainSizes, target: PlainTarget | None = None
) -> bytes:
    """`form` is "json", "text" or "all" (text, uncut). The first byte is the exit status, as a digit."""
    from viewer.analysis.findings.examine import examine
    from viewer.analysis.findings.report import Report, report
    from viewer.analysis.findings.text import report_text

    found = examine(session.source, session.shapes_for(), tried=session.shapes_for(sizes), weights=weights)
    found, verdict = judged(session, target, found) if target else (found, {})
    answer: Report = verdict | report(found, session.keys) | {"weights_read": weights}
    status = b"1" if answer["counts"]["error"] else b"0"
    if form == "json":
        return status + to_json(answer)
    text = report_text(answer, everything=form == "all")
    if target:
        from viewer.analysis.targets.verdict import verdict_text

        text += "\n\n" + verdict_text(answer["target"], answer["lowest_opset"], everything=form == "all")
    return status + text.encode(errors="replace")
