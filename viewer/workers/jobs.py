"""All that a worker can be asked. A job takes the session and plain arguments, and returns bytes."""

from collections.abc import Callable

from viewer.errors import ViewerError
from viewer.workers import cost, run_values, running
from viewer.workers.diff import diff
from viewer.workers.editing import edit
from viewer.workers.findings import findings
from viewer.workers.profiling import profile_file, profile_here
from viewer.workers.script import script
from viewer.workers.session import Session, data_locations
from viewer.workers.sizes import NO_SIZES, PlainSizes
from viewer.workers.targets import target

_SCENES_KEPT = 4
_INDEX_SLICE_SECONDS = 0.01


def _json(value: object) -> bytes:
    import msgspec

    return msgspec.json.encode(value)


def _read(session: Session) -> bytes:
    """Fails if the model is unreadable. Answers with the locations of its data files."""
    return _json({"all": data_locations(session.source), "missing": session.source.missing_files})


def _scene(session: Session, request: bytes = b"{}", sizes: PlainSizes | None = None) -> bytes:
    import msgspec

    from viewer.workers.scene_request import SceneRequest

    try:
        asked = msgspec.json.decode(request, type=SceneRequest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ViewerError("bad_request", f"That is not a view: {error}.") from None
    scenes, shapes = session.scenes, session.shapes_at_hand(sizes)
    key = asked, sizes or NO_SIZES, shapes.is_refined
    if not (scene := scenes.pop(key, None)):
        drawn = session.diagram.scene(asked.view, shapes, asked.reveal)
        drawn.revision = session.revision
        scene = _json(drawn)
    scenes[key] = scene
    if len(scenes) > _SCENES_KEPT:
        del scenes[next(iter(scenes))]
    return scene


def _details(session: Session, key: str, sizes: PlainSizes | None = None) -> bytes:
    from viewer.analysis.details import details

    return _json(details(session.source, session.shapes_at_hand(sizes), session.keys, session.structure, key))


def _index(session: Session, sizes: PlainSizes | None = None) -> bytes:
    """Empty until it is whole: it is asked for again and again, and other jobs pass in between."""
    from viewer.analysis.index import IndexBuilder

    shapes, indexes, key = session.shapes_at_hand(sizes), session.indexes, sizes or NO_SIZES
    if key not in indexes:
        indexes[key] = IndexBuilder(session.source.model, session.keys, session.structure, shapes)
    if isinstance(kept := indexes[key], bytes):
        return kept
    if (index := kept.advance(_INDEX_SLICE_SECONDS)) is None:
        return b""
    indexes[key] = whole = _json(index)
    return whole


def _refine(session: Session, sizes: PlainSizes) -> bytes:
    """The parcel that `adopt` takes in another process."""
    snapshot = session.snapshot(sizes)
    return session.revision.encode() + b" " + snapshot


def _adopt(session: Session, sizes: PlainSizes, parcel: bytes) -> bytes:
    """Shapes of another revision of the file are dropped."""
    _, (revision, _, snapshot) = session.source, parcel.partition(b" ")
    if revision.decode() == session.revision:
        session.restore(sizes, snapshot)
    return b""


def _refined(session: Session, sizes: PlainSizes) -> bytes:
    """Fails unless the shapes for these sizes are at hand."""
    return _json({"failures": len(session.shapes_at_hand(sizes).failures)})


def _sizable(session: Session) -> bytes:
    from viewer.analysis.sizable import sizable

    return _json(sizable(session.source.model))


def _revision(session: Session) -> bytes:
    """A file that cannot be read is an answer here, since it may be half written."""
    problem = ""
    try:
        _ = session.source
    except ViewerError as error:
        problem = error.message
    return _json({"revision": session.revision, "problem": problem, "gone": not session.path.exists()})


def _tensor(session: Session, asked: tuple[tuple[str, str], ...]) -> bytes:
    return _json(session.tensor_desk.answer(dict(asked)))


def _tensor_piece(session: Session, asked: tuple[tuple[str, str], ...], number: int) -> bytes:
    return session.tensor_desk.piece(dict(asked), number)


def _model_json(session: Session, sizes: PlainSizes = NO_SIZES) -> bytes:
    from viewer.export.model_json import model_json

    return model_json(session.source, session.shapes_for(sizes))


def _one_file(
    session: Session,
    sizes: PlainSizes = NO_SIZES,
    weights: bool = False,
    traces: bool = False,
    name: str = "",
    view: str | bytes = "{}",
    fragment: str = "",
    note: str = "",
) -> bytes:
    import msgspec

    from viewer.diagram.view import View
    from viewer.export.one_file import one_file_page
    from viewer.model.sizes import Sizes

    try:
        first = msgspec.json.decode(view, type=View)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ViewerError("bad_request", f"That is not a view: {error}.") from None
    return one_file_page(
        session.source,
        name=name,
        sizes=Sizes(*sizes),
        view=first,
        fragment=fragment,
        note=note,
        original=session.original,
        weights=weights,
        traces=traces,
    )


def _image_of_scene(_: Session, scene: bytes, request: bytes) -> bytes:
    from viewer.workers.images import image_of_scene

    return image_of_scene(scene, request)


def _image_of_view(session: Session, view: bytes, request: bytes, sizes: PlainSizes) -> bytes:
    from viewer.workers.images import image_of_view

    return image_of_view(session, view, request, sizes)


def _stripped(session: Session, path: str, weights: bool, traces: bool) -> bytes:
    from pathlib import Path

    from viewer.edit import write_stripped
    from viewer.export.one_file.answers import original_sizes
    from viewer.workers.original import write_original

    copy = Path(path)
    write_stripped(session.source, copy, weights=weights, traces=traces)
    write_original(copy, session.original or original_sizes(session.source, copy.name))
    return b""


def _sample(_: Session, name: str) -> bytes:
    from viewer.samples.build import build_sample

    return build_sample(name)


JOBS: dict[str, Callable[..., bytes]] = {
    "read": _read,
    "scene": _scene,
    "details": _details,
    "index": _index,
    "refine": _refine,
    "adopt": _adopt,
    "refined": _refined,
    "sizable": _sizable,
    "revision": _revision,
    "tensor": _tensor,
    "tensor_piece": _tensor_piece,
    "model_json": _model_json,
    "one_file": _one_file,
    "script": script,
    "image_of_scene": _image_of_scene,
    "image_of_view": _image_of_view,
    "summary": cost.summary,
    "overview": cost.overview,
    "bytes": cost.byte_tree,
    "tables": cost.tables,
    "table_csv": cost.table_csv,
    "findings": findings,
    "target": target,
    "profile_here": profile_here,
    "profile_file": profile_file,
    "stripped": _stripped,
    "sample": _sample,
    "diff": diff,
    "run": running.run,
    "run_command": running.run_command,
    "run_parcel": run_values.run_parcel,
    "adopt_run": run_values.adopt_run,
    "run_tensor": run_values.run_tensor,
    "run_tensor_piece": run_values.run_tensor_piece,
    "edit": edit,
}
