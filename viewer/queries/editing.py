"""The query behind `viewer edit`, `viewer extract`, their Python functions and the page's edits."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.queries.query import query
from viewer.queries.session import Session

if TYPE_CHECKING:
    from viewer.edit.changes.change import EditReport


@query(worker="export", needs_onnx=True)
def edit(session: Session, *, described: str | bytes, output: str, verify: bool = True) -> EditReport:
    """Apply `described`, a JSON list of edits, and write the edited copy to `output`."""
    from viewer.edit.changes import apply_edits, read_edits
    from viewer.edit.changes.change import EditReport, tell_sizes
    from viewer.edit.save import check_output, save, unread_data

    edits, report, source, path = read_edits(described), EditReport(), session.source, Path(output)
    check_output(source, path)
    if verify:
        from viewer.edit.verify import verifier
        from viewer.edit.verify.process import CheckProcess
        from viewer.edit.verify.steps import apply_in_steps

        with closing(CheckProcess()) as process:
            draft, steps = apply_in_steps(source, edits, report)
            report.warnings += (unread := unread_data(draft))
            files = save(
                draft,
                path,
                approve=lambda file: verifier.verify(steps, None if unread else file, process, report),
            )
    else:
        draft = apply_edits(source, edits, report)
        report.warnings += unread_data(draft)
        files = save(draft, path)
    tell_sizes(source, files, report)
    report.files = [str(file) for file in files]
    return report
