"""All that a worker can be asked. A job takes the session and plain arguments, and returns bytes."""

from collections.abc import Callable

from viewer.errors import ViewerError
from viewer.workers.session import Session, data_locations

_SCENES_KEPT = 4
_INDEX_SLICE_SECONDS = 0.01


def _json(value: object) -> bytes:
    import msgspec

    return msgspec.json.encode(value)


def _read(session: Session) -> bytes:
    """Fails if the model is unreadable. Answers with the locations of its data files."""
    return _json({"all": data_locations(session.source), "missing": session.source.missing_files})


def _scene(session: Session, request: bytes = b"{}") -> bytes:
    import msgspec

    from viewer.workers.scene_request import SceneRequest

    try:
        asked = msgspec.json.decode(request, type=SceneRequest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ViewerError("bad_request", f"That is not a view: {error}.") from None
    scenes = session.scenes
    scene = scenes.pop(asked, None) or _json(session.diagram.scene(asked.view, session.shapes, asked.reveal))
    scenes[asked] = scene
    if len(scenes) > _SCENES_KEPT:
        del scenes[next(iter(scenes))]
    return scene


def _details(session: Session, key: str) -> bytes:
    from viewer.analysis.details import details

    return _json(details(session.source, session.shapes, session.keys, session.structure, key))


def _index(session: Session) -> bytes:
    """Empty until it is whole: it is asked for again and again, and other jobs pass in between."""
    index = session.index_builder.advance(_INDEX_SLICE_SECONDS)
    if index is None:
        return b""
    del session.index_builder
    return _json(index)


def _model_json(session: Session) -> bytes:
    from viewer.export.model_json import model_json

    return model_json(session.source, session.shapes)


def _summary(session: Session, as_json: bool) -> bytes:
    import msgspec

    from viewer.analysis.summary import summarize, summary_text

    summary = summarize(session.source, session.shapes)
    return msgspec.json.format(_json(summary)) if as_json else summary_text(summary).encode(errors="replace")


def _sample(_: Session, name: str) -> bytes:
    from viewer.samples.build import build_sample

    return build_sample(name)


JOBS: dict[str, Callable[..., bytes]] = {
    "read": _read,
    "scene": _scene,
    "details": _details,
    "index": _index,
    "model_json": _model_json,
    "summary": _summary,
    "sample": _sample,
}
