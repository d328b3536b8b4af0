"""What the queries of a run do if a model is not ONNX: it runs in its own runtime, against its source."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from msgspec.structs import asdict

from viewer.compare.conversion.matching import correspond
from viewer.compare.conversion.result import Correspondence
from viewer.errors import ViewerError
from viewer.ir import Value
from viewer.queries.run_data import run_on_data, sample_progress
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session
from viewer.run.arrays import dtype_of, widened
from viewer.run.converted import ConvertedRun
from viewer.run.converted_divergence import ConversionDivergence, in_source_layout
from viewer.run.converted_inputs import feeds_alone, feeds_for_conversion
from viewer.run.divergence import combined
from viewer.run.feeds import Feeds
from viewer.run.input_files import InputFile
from viewer.run.observer import Observer
from viewer.run.records import RunReport
from viewer.run.saving import saved_run
from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.tensors.elements import HeldElements
from viewer.tensors.view import TensorView


def converted_run(
    session: Session,
    folder: str,
    request: RunRequest,
    tolerance: float | None = None,
    npz: str = "",
    names: tuple[str, ...] = (),
) -> tuple[RunRequest, RunReport]:
    """Run a converted model as `run_on_data` does. Its outputs and the named values are saved to `npz`."""
    if request.runtime or request.against_runtime:
        raise ViewerError("usage", "A converted model runs only in its own runtime. Leave the runtime out.")
    if request.iterations:
        raise ViewerError("usage", "Iterations can be chosen only in ONNX models.")
    document = session.sides[-1].document
    by_name = {value.name: value for value in document.model.main.values}
    for name in set(names) - by_name.keys():
        raise ViewerError("usage", f"The main graph has no value named {name}. --all lists its values.")
    wanted = {*document.model.main.outputs, *(by_name[name] for name in names)}
    return run_on_data(
        session,
        folder,
        request,
        lambda sample: partial(_report, session, folder, sample, tolerance),
        lambda _, observe, saves: saved_run(document, observe, wanted, npz, {}) if saves else observe(),
        tolerance=tolerance,
        saves=bool(npz),
    )


def _discard(value: Value, result: Any) -> None:
    pass


def _report(
    session: Session,
    folder: str,
    request: RunRequest,
    tolerance: float | None = None,
    *,
    keep: Callable[[Value, Any], None] = _discard,
    keep_inner: object = None,
) -> RunReport:
    """If the model agrees with its source on generated inputs, try more varied ones too."""
    progress = sample_progress(folder, request)
    progress(0, "Reading the model")
    if len(session.sides) == 1:
        alone = _executed(session, request, 0)
        for value, array in (alone.values | alone.outputs).items():
            keep(value, array)
        return RunReport(**asdict(alone.report(request.seed)))
    first = _compared(session, request, tolerance, 0, progress, keep)
    assert first.comparison
    may_vary = request.sample[1] == 1 and any(fed.is_generated for fed in first.inputs)
    if first.comparison.verdict != "equal" or not may_vary:
        return first
    later = _compared(session, request, tolerance, 1, progress, _discard)
    assert later.comparison
    if later.comparison.verdict == "different":
        later.comparison.input_set, later.comparison.input_sets = 1, 2
        if keep is not _discard:
            later.notes.append("The saved values are those of the usual generated inputs.")
        return later
    if later.comparison.verdict == "equal":
        first.comparison = combined(first.comparison, later.comparison)
    else:
        first.comparison.limits.append("The outputs could not be compared on more varied inputs.")
    return first


def converted_feeds(session: Session, request: RunRequest, input_set: int) -> list[Feeds]:
    """Build the inputs of each model. Sizes and files are given as the ONNX source takes them."""
    files, sizes = [InputFile(*file, request.preprocess) for file in request.files], request.variant.sizes
    if len(session.sides) == 1:
        return [feeds_alone(session.document, sizes, request.seed, files)]
    source, converted = _roles(session)
    pairs = _correspondence(session).inputs
    both = feeds_for_conversion(
        source.source, converted.document, pairs, sizes, request.seed, files, input_set
    )
    return list(both if source is session.sides[0] else reversed(both))


def converted_view(
    session: Session, request: RunRequest, input_set: int, side: Session, value: Value
) -> TensorView:
    """Recompute a value of either model. A converted one gets the source's layout, so that they line up."""
    notes = [f"from a run of {side.document.path.name}"]

    def from_source(source: Session, wanted: Value) -> Any:
        feeds = converted_feeds(session, request, input_set)[session.sides.index(source)]
        results = Observer(source.source, source.keys, feeds, request.seed).values()
        return next((result for each, result in results if each is wanted), None)

    array = (
        from_source(side, value) if side.is_onnx else _executed(session, request, input_set).values.get(value)
    )
    if array is None:
        raise ViewerError("run_failed", f"{value.name} could not be recomputed. Run the model again.")
    found = _correspondence(session) if session.sides[1:] else Correspondence()
    if pair := next((each for each in (*found.outputs, *found.values) if each.converted is value), None):
        original = from_source(_roles(session)[0], pair.source)
        aligned = in_source_layout(pair, original, array) if isinstance(original, np.ndarray) else None
        if aligned is not None and aligned.tobytes() != array.tobytes():
            notes.append("rearranged to the layout of the ONNX source")
        array = array if aligned is None else aligned
    elements = HeldElements(dtype_of(array), array.shape, widened(array.reshape(-1)))
    return TensorView(value.name, elements, notes=tuple(notes))


def _roles(session: Session) -> tuple[Session, Session]:
    """Return the source and the converted model."""
    old, new = session.sides
    if not (old.is_onnx or new.is_onnx):
        raise ViewerError("usage", "Neither model is ONNX. Run each against the ONNX file that it came from.")
    return (old, new) if old.is_onnx else (new, old)


@lru_cache(1)
def _correspondence(session: Session) -> Correspondence:
    return correspond(*(side.document for side in _roles(session)))


def _executed(session: Session, request: RunRequest, input_set: int) -> ConvertedRun:
    sides = zip(session.sides, converted_feeds(session, request, input_set), strict=True)
    side, feeds = next(each for each in sides if not each[0].is_onnx)
    run = ConvertedRun(side.document, side.keys, feeds)
    run.execute()
    return run


def _compared(
    session: Session,
    request: RunRequest,
    tolerance: float | None,
    input_set: int,
    progress: Callable[[float, str], None],
    keep: Callable[[Value, Any], None],
) -> RunReport:
    ONNX_RUNTIME.require()
    source, _ = _roles(session)
    is_source_old, again = source is session.sides[0], " on other inputs" * bool(input_set)
    feeds = converted_feeds(session, request, input_set)[0 if is_source_old else 1]
    observer = Observer(source.source, source.keys, feeds, request.seed)
    progress(0, f"Running the converted model{again}")
    converted = _executed(session, request, input_set)
    both = ConversionDivergence(_correspondence(session), source.keys, converted, is_source_old, tolerance)
    total = len(observer.stepper.nodes)
    for value, result in observer.values():
        done = observer.stepper.done
        progress(done / max(total, 1), f"Ran {done:,} of the source's {total:,} nodes{again}")
        both.add(value, result)
        keep(value, result)
    for value, array in (converted.values | converted.outputs).items():
        keep(value, array)
    runs = [observer.report(), converted.report(request.seed)]
    old, new = runs if is_source_old else reversed(runs)
    for place in old.event_places():
        place.key = ""  # Only the new model is drawn.
    comparison = both.report(source.source.model.main.outputs)
    return RunReport(**asdict(new), old=old, comparison=comparison, whole=both.whole())
