"""The job behind `viewer edit`, `viewer.save` and the page's edits."""

from pathlib import Path

from viewer.workers.encoding import to_json
from viewer.workers.session import Session


def edit(session: Session, described: str | bytes, output: str, verify: bool = True) -> bytes:
    """`described` is a JSON list of edits. Answers with `{done, warnings, files}`."""
    from viewer.edit.changes import apply_edits, read_edits
    from viewer.edit.changes.change import Report
    from viewer.edit.save import check_output, save, unread_data

    edits, report = read_edits(described), Report()
    check_output(session.source, Path(output))
    draft = apply_edits(session.source, edits, report)
    report.warnings += unread_data(draft)
    report.files = [str(file) for file in save(draft, Path(output))]
    return to_json(report)
