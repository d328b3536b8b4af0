"""The job behind `viewer check` and the Findings tab."""

from viewer.workers.session import Session
from viewer.workers.sizes import PlainSizes


def findings(session: Session, form: str, weights: bool, sizes: PlainSizes) -> bytes:
    """`form` is "json", "text" or "all" (text, uncut). The first byte is the exit status, as a digit."""
    import msgspec

    from viewer.analysis.findings.examine import examine
    from viewer.analysis.findings.report import report
    from viewer.analysis.findings.text import report_text

    found = examine(session.source, session.shapes_for(), tried=session.shapes_for(sizes), weights=weights)
    answer = report(found, session.keys) | {"weights_read": weights}
    status = b"1" if answer["counts"]["error"] else b"0"
    if form == "json":
        return status + msgspec.json.encode(answer)
    return status + report_text(answer, everything=form == "all").encode(errors="replace")
