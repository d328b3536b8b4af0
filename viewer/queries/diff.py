"""The queries behind `viewer diff` and the Changes tab."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from viewer.errors import ViewerError
from viewer.queries.comparison import as_comparison
from viewer.queries.query import AccessRule, Route, query, to_json
from viewer.queries.session import Session
from viewer.queries.variant import Variant

if TYPE_CHECKING:
    from viewer.compare.merged.sides import Sides


class DiffOutput(TypedDict):
    report: str
    different: bool
    problem: str
    """Why a weight that should have been compared was not."""


@query(needs_onnx=True)
def diff(session: Session, *, old_path: str, as_json: bool, everything: bool, weights: bool) -> DiffOutput:
    """Compare the model at `old_path` with the session's model, which is the new one."""
    from viewer.compare.diff import compare
    from viewer.compare.diff.report import comparison_json, comparison_text

    old = Session(Path(old_path), session.confine)
    found = compare(old.source, session.source, reading="all" if weights else "none")
    for side in old, session:
        if not side.is_current():
            raise ViewerError(
                "changed",
                f"{side.path} or its data changed during the comparison. Compare again once it is written.",
            )
    if as_json:
        report = to_json(comparison_json(found, old.keys, session.keys), indented=True)
    else:
        report = comparison_text(found, everything).encode(errors="replace")
    problem = found.weights_unknown[0].problem if weights and found.weights_unknown else ""
    return {"report": report.decode(), "different": not found.is_empty, "problem": problem}


@query(Route("/answers/changes", AccessRule.READ), comparison="both")
def changes(session: Session) -> dict[str, object]:
    """List the changes between a comparison's two models."""
    from viewer.compare.merged.changes import changes_report

    session = as_comparison(session)
    return changes_report(session.merged, session.changes)


@query(comparison="both")
def read_weights(session: Session) -> float | None:
    """Read more of the sampled weights. Return the share that is read, or None once all are."""
    return as_comparison(session).read_weights()


@query(comparison="both")
def change(session: Session, *, number: int, variant: Variant | None = None) -> Sides:
    """Return the old and the new side of one change."""
    from viewer.compare.merged.sides import side_by_side

    session = as_comparison(session)
    if not 0 <= number < len(session.changes):
        raise ViewerError(
            "no_such_part", f"There is no change {number}. Reload the page for the current list."
        )
    return side_by_side(session.changes[number], session.both_shapes(variant))
