"""The queries about a finished run: its shapes for the drawing, and its values, which are recomputed."""

from __future__ import annotations

import marshal
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewer.errors import ViewerError
from viewer.queries.comparison import as_comparison
from viewer.queries.onnx_runs import feeds_for
from viewer.queries.query import query
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session
from viewer.queries.variant import Variant

if TYPE_CHECKING:
    from viewer.run.feeds import Feeds
    from viewer.run.records import Run, RunReport
    from viewer.tensors.service import TensorService
    from viewer.tensors.view import TensorView

_SIDES = ("old", "new")


@query(worker="values", comparison="both")
def take_run_snapshot(session: Session, *, folder: str) -> bytes:
    """Infer each model's shapes at the run's input sizes, and serialise them for `restore_run_snapshot`."""
    from viewer.shapes import refine_shapes

    if not session.is_onnx:
        return b""  # The run's shapes are laid over those that the drawn model has.
    pairs = zip(session.sides, _feeds(session, folder, _run_request(session, folder)), strict=True)
    return marshal.dumps([refine_shapes(side.source, feeds.sizes).snapshot() for side, feeds in pairs])


@query(comparison="both")
def restore_run_snapshot(session: Session, *, folder: str, variant: Variant, snapshot: bytes) -> None:
    """Keep the shapes that a run observed as those of its variant."""
    from viewer.run.shapes import RunShapes
    from viewer.shapes import restore_shapes

    _run_request(session, folder)
    if not session.is_onnx:
        drawn, prefix = session.sides[-1], f"r:{variant.run}:new:"
        session.keep(variant, RunShapes(_report(folder), drawn.keys, drawn.shapes, prefix))
        return
    runs = zip(
        session.sides,
        list(_runs(folder).items())[-len(session.sides) :],
        marshal.loads(snapshot),
        strict=True,
    )
    shapes = [
        RunShapes(run, side.keys, restore_shapes(side.source, inferred), f"r:{variant.run}:{name}:")
        for side, (name, run), inferred in runs
    ]
    session.keep(variant, as_comparison(session).merge(*shapes) if shapes[1:] else shapes[0])


@query(worker="values", comparison="both")
def run_tensor(session: Session, *, folder: str, asked: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    return _tensor_service(session, folder).answer(dict(asked))


@query(worker="values", comparison="both")
def run_tensor_piece(
    session: Session, *, folder: str, asked: tuple[tuple[str, str], ...], number: int
) -> bytes:
    return _tensor_service(session, folder).piece(dict(asked), number)


@lru_cache(1)
def _tensor_service(session: Session, folder: str) -> TensorService:
    from viewer.run.difference import view_or_difference
    from viewer.tensors.service import TensorService

    find = lru_cache(2)(partial(_tensor_view, session, folder, _run_request(session, folder)))
    layers = comparison.layers if (comparison := _report(folder).comparison) else []
    return TensorService(partial(view_or_difference, find, layers), session.revision, kept=3)


def _tensor_view(session: Session, folder: str, request: RunRequest, key: str) -> TensorView:
    """Recompute one value of a run. `key` has the form `r:RUN:SIDE:VALUE`."""
    from viewer.ir import Value
    from viewer.run.arrays import dtype_of, stored_array, widened
    from viewer.run.inside.recomputing import recomputed
    from viewer.run.inside.text import path_text
    from viewer.run.measure import measure
    from viewer.run.observer import Observer, seeds_for
    from viewer.run.runtime_steppers import stepper_for
    from viewer.run.stepper import RunFailure
    from viewer.tensors.elements import HeldElements
    from viewer.tensors.view import TensorView

    name, _, value_key = key.split(":", 2)[-1].partition(":")
    runs, position = _runs(folder), -1 if name == "new" else 0
    side = session.sides[position]
    seen = next((each for each in runs[name].values if each.key == value_key), None) if name in runs else None
    value, _ = side.keys.find(value_key) or (None, ())
    if not seen or seen.kind != "tensor" or not isinstance(value, Value):
        raise ViewerError("no_such_part", f"This run made no tensor {value_key[2:200]!r}. Select another.")
    if not session.is_onnx:
        from viewer.queries.converted_runs import converted_view

        comparison = _report(folder).comparison
        return converted_view(session, request, comparison.input_set if comparison else 0, side, value)
    seeds = seeds_for([each.source for each in session.sides], request.seed)[position]
    feeds = _feeds(session, folder, request)[position]
    runtime = request.runtime if name == "new" else request.against_runtime
    try:
        if seen.path:
            array = recomputed(Observer(side.source, side.keys, feeds, request.seed, seeds), seen)
        else:
            steps = stepper_for(runtime)(side.source, feeds, seeds, value).values()
            array = next((result for each, result in steps if each is value), None)
    except RunFailure as failure:
        raise ViewerError("run_failed", f"{value.name} could not be recomputed: {failure.message}") from None
    array = stored_array(side.source, value) if array is None else array
    assert array is not None
    notes = ["from the run" + (f" of the {name} model" if len(runs) > 1 else "")]
    if len(runs) > len(session.sides):
        notes = [f"from the run in {runs[name].runtime}"]
    if measure(side.keys, value, array).checksum != seen.checksum:
        notes = ["from a second run, which gave other numbers than the first"]
    notes += [f"in {path_text(seen.path)}"] if seen.path else []
    flat = array.reshape(-1)
    elements = HeldElements(dtype_of(array), array.shape, widened(flat))
    media = feeds.media.context() if feeds.media else None
    return TensorView(value.name, elements, notes=tuple(notes), media=media)


def _run_request(session: Session, folder: str) -> RunRequest:
    from msgspec.json import decode

    session.load()
    revision, request = decode(_read(folder, "asked"), type=tuple[str, RunRequest])
    if revision != session.revision:
        raise ViewerError("changed", "The model has changed since this run. Run it again.")
    return request


def _feeds(session: Session, folder: str, request: RunRequest) -> list[Feeds]:
    comparison = _report(folder).comparison
    return feeds_for(session, request, comparison.input_set if comparison else 0)


def _runs(folder: str) -> dict[str, Run]:
    report = _report(folder)
    return {name: run for name, run in zip(_SIDES, (report.old, report), strict=True) if run}


def _report(folder: str) -> RunReport:
    from msgspec.json import decode

    from viewer.run.records import RunReport

    return decode(_read(folder, "report"), type=RunReport)


def _read(folder: str, name: str) -> bytes:
    try:
        return Path(folder, name).read_bytes()
    except OSError:
        raise ViewerError(
            "no_such_part", "That run has not ended, or is no longer kept. Run it again."
        ) from None
