"""The queries behind `viewer run` and the Run tab."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from viewer.errors import ViewerError
from viewer.queries.comparison import as_comparison
from viewer.queries.onnx_runs import observed_run, with_varied_inputs
from viewer.queries.query import query, to_json
from viewer.queries.run_data import Observe, run_on_data, with_dropped_values
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session

if TYPE_CHECKING:
    from viewer.queries.comparison import ComparisonSession
    from viewer.run.records import Run, RunReport


class RunOutput(TypedDict):
    report: str
    is_clean: bool
    has_failed: bool


@query(comparison="both")
def run(session: Session, *, folder: str, request: RunRequest) -> bytes:
    """Run the model and return the report as JSON. The folder keeps what is needed to recompute a value."""
    if session.is_onnx:
        request, found = run_on_data(
            session,
            folder,
            with_dropped_values(session, request),
            lambda sample: partial(observed_run, session, folder, sample, None),
            lambda sample, observe, _: with_varied_inputs(session, sample, observe),
        )
        if found.old and not found.is_one_model:
            _key_for_drawing(found.old, as_comparison(session))
    else:
        from viewer.queries.converted_runs import converted_run

        request, found = converted_run(session, folder, with_dropped_values(session, request))
    report = to_json(found)
    try:
        Path(folder, "report").write_bytes(report)
        Path(folder, "asked").write_bytes(to_json((session.revision, request)))
    except OSError as error:
        raise ViewerError("store", f"The run cannot be kept: {error.strerror}. Free some space.") from None
    return report


def _key_for_drawing(old: Run, session: ComparisonSession) -> None:
    """Replace the old model's keys with those of the merged graph. A part that is not drawn gets no key."""
    for place in old.event_places():
        found = session.old.keys.find(place.key)
        drawn = session.merged.of_old(found.part) if found else None
        is_hidden = session.conversion_order and drawn in session.merged.grafted
        calls = tuple(filter(None, map(session.merged.of_old, found.calls))) if found else ()
        place.key = session.merged.keys.of(drawn, calls) if drawn and not is_hidden else ""


@query(comparison="both")
def run_command(
    session: Session,
    *,
    folder: str,
    request: RunRequest,
    form: Literal["json", "text", "all"],
    tolerance: float | None = None,
    npz: str = "",
    names: tuple[str, ...] = (),
) -> RunOutput:
    """Run the model for `viewer run`. The outputs and the values with these `names` are saved to `npz`."""
    from viewer.run.inside.names import inner_values
    from viewer.run.saving import saved_run

    if not session.is_onnx:
        from viewer.queries.converted_runs import converted_run

        return _printed(converted_run(session, folder, request, tolerance, npz, names)[1], form)
    main = session.sides[-1].source.model.main
    by_name = {value.name: value for value in main.values}
    inner = inner_values(session.sides[-1].source, session.sides[-1].keys, set(names) - by_name.keys())
    wanted = {*main.outputs, *(by_name[name] for name in names if name in by_name)}

    def finish(sample: RunRequest, observe: Observe, saves: bool) -> RunReport:
        saving = partial(saved_run, session.sides[-1].source, observe, wanted, npz, inner) if saves else None
        return with_varied_inputs(session, sample, observe, saving)

    _, report = run_on_data(
        session,
        folder,
        request,
        lambda sample: partial(observed_run, session, folder, sample, tolerance),
        finish,
        tolerance=tolerance,
        saves=bool(npz),
    )
    return _printed(report, form)


def _printed(report: RunReport, form: Literal["json", "text", "all"]) -> RunOutput:
    from viewer.run.text import report_text

    text = (
        to_json(report, indented=True)
        if form == "json"
        else report_text(report, form == "all").encode(errors="replace")
    )
    return {"report": text.decode(), "is_clean": report.is_clean, "has_failed": bool(report.failure)}
