"""The job behind `viewer diff`."""

from pathlib import Path

from viewer.workers.encoding import to_json
from viewer.workers.session import Session


def diff(session: Session, old_path: str, as_json: bool, everything: bool, weights: bool) -> bytes:
    """The command's exit status, a space, and its report. The session's model is the new one."""
    from viewer.analysis.diff import compare
    from viewer.analysis.diff.report import comparison_json, comparison_text
    from viewer.model import Keys
    from viewer.reader import read

    old = read(Path(old_path), confine=session.confine)
    found = compare(old, session.source, reading="all" if weights else "none")
    if as_json:
        report = to_json(comparison_json(found, Keys(old.model), session.keys), indented=True)
    else:
        report = comparison_text(found, everything).encode(errors="replace")
    return (b"0 " if found.is_empty else b"1 ") + report
