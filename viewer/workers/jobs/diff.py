"""The job behind `viewer diff`."""

from pathlib import Path

from viewer.errors import ViewerError
from viewer.workers.encoding import to_json
from viewer.workers.session import Session


def diff(session: Session, old_path: str, as_json: bool, everything: bool, weights: bool) -> bytes:
    """Answers with `{report, different, problem}`. The session's model is the new one.

    `problem` says why a weight that should have been compared was not.
    """
    from viewer.compare.diff import compare
    from viewer.compare.diff.report import comparison_json, comparison_text

    old = Session(Path(old_path), session.confine)
    found = compare(old.source, session.source, reading="all" if weights else "none")
    for side in old, session:
        if not side.is_current(side.path, side.confine):
            raise ViewerError(
                "changed",
                f"{side.path} or its data changed during the comparison. Compare again once it is written.",
            )
    if as_json:
        report = to_json(comparison_json(found, old.keys, session.keys), indented=True)
    else:
        report = comparison_text(found, everything).encode(errors="replace")
    problem = found.weights_unknown[0].problem if weights and found.weights_unknown else ""
    return to_json({"report": report.decode(), "different": not found.is_empty, "problem": problem})
