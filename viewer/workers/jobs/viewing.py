"""The jobs that open a model and answer the page's clicks."""

from viewer.errors import ViewerError
from viewer.workers.encoding import read_view, to_json
from viewer.workers.session import Session, data_locations
from viewer.workers.sizes import NO_SIZES, PlainSizes

_SCENES_KEPT = 4
_INDEX_SLICE_SECONDS = 0.01


def read(session: Session) -> bytes:
    """Fails if the model is unreadable. Answers with the locations of its data files."""
    return to_json({"all": data_locations(session.source), "missing": session.source.missing_files})


def revision(session: Session) -> bytes:
    """A file that cannot be read is an answer here, since it may be half written."""
    problem = ""
    try:
        _ = session.source
    except ViewerError as error:
        problem = error.message
    return to_json({"revision": session.revision, "problem": problem, "gone": not session.path.exists()})


def scene(session: Session, request: bytes = b"{}", sizes: PlainSizes | None = None) -> bytes:
    from viewer.workers.scene_request import SceneRequest

    asked = read_view(request, SceneRequest)
    scenes, shapes = session.scenes, session.shapes_at_hand(sizes)
    key = asked, sizes or NO_SIZES, shapes.is_refined
    if not (scene := scenes.pop(key, None)):
        drawn = session.diagram.scene(asked.view, shapes, asked.reveal)
        drawn.revision = session.revision
        scene = to_json(drawn)
    scenes[key] = scene
    if len(scenes) > _SCENES_KEPT:
        del scenes[next(iter(scenes))]
    return scene


def details(session: Session, key: str, sizes: PlainSizes | None = None) -> bytes:
    from viewer.inspector.details import details

    return to_json(
        details(session.source, session.shapes_at_hand(sizes), session.keys, session.structure, key)
    )


def index(session: Session, sizes: PlainSizes | None = None) -> bytes:
    """Empty until it is whole: it is asked for again and again, and other jobs pass in between."""
    from viewer.inspector.index import IndexBuilder

    shapes, indexes, key = session.shapes_at_hand(sizes), session.indexes, sizes or NO_SIZES
    if key not in indexes:
        indexes[key] = IndexBuilder(session.source.model, session.keys, session.structure, shapes)
    if isinstance(kept := indexes[key], bytes):
        return kept
    if (index := kept.advance(_INDEX_SLICE_SECONDS)) is None:
        return b""
    indexes[key] = whole = to_json(index)
    return whole


def tensor(session: Session, asked: tuple[tuple[str, str], ...]) -> bytes:
    return to_json(session.tensor_desk.answer(dict(asked)))


def tensor_piece(session: Session, asked: tuple[tuple[str, str], ...], number: int) -> bytes:
    return session.tensor_desk.piece(dict(asked), number)
