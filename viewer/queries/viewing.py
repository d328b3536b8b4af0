"""The queries that open a model and answer the page's clicks."""

import marshal
from typing import Any, TypedDict

from viewer.errors import ViewerError
from viewer.queries.comparison import ComparisonSession
from viewer.queries.query import AccessRule, Route, query, read_view, to_json, unpack_request
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant
from viewer.sources.members import file_of

_INDEX_SLICE_SECONDS = 0.02


class DataLocations(TypedDict):
    all: list[str]
    missing: list[str]


class Revision(TypedDict):
    revision: str
    problem: str
    gone: bool


@query(comparison="both")
def read(session: Session) -> DataLocations:
    """Load the model and list its data files. Raise if the model is unreadable."""
    return {"all": session.document.data_locations, "missing": session.document.missing_files}


@query(Route("/revision", AccessRule.READ), comparison="both")
def revision(session: Session) -> Revision:
    """Report the revision of the files. An unreadable file is no error, since it may be half written."""
    problem = ""
    try:
        session.load()
    except ViewerError as error:
        problem = error.message
    return {"revision": session.revision, "problem": problem, "gone": not file_of(session.path).exists()}


@query(comparison="both")
def stamped_revision(session: Session) -> bytes:
    """Give the stamps of the files, whether they are readable, and the response of `revision`."""
    response = revision.function(session)
    return marshal.dumps((session.stamps, not response["problem"], to_json(response)))


@query(comparison="both")
def stamped(session: Session, *, request: tuple[Any, ...]) -> bytes:
    """Answer a packed request for the result cache, with the stamps of the files behind the response.

    There are no stamps if the model did not load, so that a passing failure is not cached.
    """
    response = unpack_request(request).answer(session)
    has_failed = any(side.stamps and not side.is_loaded for side in session.sides)
    return marshal.dumps((None if has_failed else session.stamps, response))


@query(Route("/scene", AccessRule.READ, "POST"), comparison="both")
def scene(
    session: Session, *, body: bytes = b"{}", aspect: str = "", variant: Variant | None = None
) -> bytes:
    """Lay out the view in `body`, a JSON SceneRequest, and return the Scene as JSON."""
    from viewer.diagram.view import SceneRequest

    asked = read_view(body, SceneRequest)
    scenes, shapes = session.scenes, session.cached_shapes(variant)
    key = (asked, aspect), variant or DEFAULT_VARIANT
    if key not in scenes:
        drawn = session.diagram.scene(asked.view, shapes, asked.reveal, aspect)
        drawn.revision, drawn.is_onnx = session.revision, session.is_onnx
        drawn.takes_sizes = all(side.document.as_onnx for side in session.sides)
        scenes[key] = to_json(drawn)
    return scenes[key]


@query(Route("/details", AccessRule.READ), comparison="both")
def details(session: Session, *, key: str = "", variant: Variant | None = None) -> dict[str, Any]:
    """Return what the inspector shows for the part with this key."""
    if isinstance(session, ComparisonSession) and not session.conversion_order:
        from viewer.compare.merged.inspector import merged_details

        shapes = session.both_shapes(variant)
        return merged_details(session.merged, shapes, session.structure, session.new.keys, key)
    from viewer.inspector.details import details

    panel = details(session.document, session.cached_shapes(variant), session.keys, session.structure, key)
    if isinstance(session, ComparisonSession) and key:
        session.conversion.add_counterparts(panel, key)
    return panel


@query(Route("/index", AccessRule.READ), comparison="both")
def index(session: Session, *, variant: Variant | None = None) -> bytes:
    """Build one more slice of the search index. Return its JSON once it is complete, and nothing before.

    The caller repeats the request, and other queries are answered between the slices.
    """
    from viewer.inspector.index import IndexBuilder, IndexTree

    shapes, indexes, key = session.cached_shapes(variant), session.indexes, variant or DEFAULT_VARIANT
    if key not in indexes:
        tree = session.index_tree or IndexTree(session.document.model, session.keys, session.structure)
        session.index_tree, indexes[key] = tree, IndexBuilder(tree, shapes)
    if isinstance(kept := indexes[key], bytes):
        return kept
    if (index := kept.advance(_INDEX_SLICE_SECONDS)) is None:
        return b""
    indexes[key] = whole = to_json(index)
    return whole


@query(Route("/tensor", AccessRule.WEIGHTS), comparison="both")
def tensor(session: Session, *, asked: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    """Return a stored tensor's elements or statistics. `asked` holds the URL's parameters."""
    return session.tensor_service.answer(dict(asked))


@query(comparison="both")
def tensor_piece(session: Session, *, asked: tuple[tuple[str, str], ...], number: int) -> bytes:
    """Return one piece of a stored tensor's .npy file."""
    return session.tensor_service.piece(dict(asked), number)
