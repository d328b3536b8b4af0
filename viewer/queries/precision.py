"""The query behind `viewer precision` and the Run tab's precision check."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from viewer.queries.query import query, to_json
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session

if TYPE_CHECKING:
    from viewer.precision.records import Precision

PRECISIONS: tuple[Precision, ...] = ("float16", "int8", "int4")


@query(needs_onnx=True)
def precision(
    session: Session,
    *,
    folder: str,
    request: RunRequest,
    to: Precision,
    tolerance: float | None = None,
    form: Literal["page", "json", "text", "all"] = "page",
) -> bytes:
    """Rank the layers for a lower precision. This is a task. A command gets `report` and `is_met`."""
    import gc

    from viewer.export.precision_text import precision_text
    from viewer.precision.analysis import analyse
    from viewer.queries.progress import Progress
    from viewer.run.feeds import make_feeds
    from viewer.run.input_files import InputFile
    from viewer.run.samples import samples_of
    from viewer.runtimes.onnxruntime import ONNX_RUNTIME

    ONNX_RUNTIME.require()
    source, progress, seed = session.source, Progress(folder), request.seed
    files = [
        InputFile(*each, request.preprocess) for at, each in enumerate(request.files) if at != request.saved
    ]
    samples, notes = samples_of(files, source.model.main.inputs)
    feeds = []
    for sample in samples:
        progress(0, "Reading the inputs")
        feeds.append(make_feeds(source, request.variant.sizes, seed, sample.files))
    gc.freeze()
    gc.enable()
    found = analyse(source, session.keys, feeds, to, tolerance=tolerance, seed=seed, progress=progress)
    given = (fed for fed in found.inputs if not fed.is_generated)
    found.notes += [*(f"Input {fed.name}: {fed.origin}." for fed in given), *notes]
    if form == "page":
        return to_json(found)
    if form == "json":
        text = to_json(found, indented=True)
    else:
        text = precision_text(found, form == "all").encode(errors="replace")
    return to_json({"report": text.decode(), "is_met": found.tolerance_met})
