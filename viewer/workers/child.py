"""The main loop of a worker process: it answers requests until its parent ends."""

import contextlib
import gc
import marshal
from pathlib import Path

from viewer import heartbeat
from viewer.errors import ViewerError, is_disk_full, no_room
from viewer.queries.comparison import ComparisonSession
from viewer.queries.drafts import drafts_of
from viewer.queries.query import unpack_request
from viewer.queries.session import Session
from viewer.supervisor.child import FAILURE, RESULT, Channel
from viewer.workers.deferred import import_onnx


def serve(channel: Channel) -> None:
    heartbeat.listeners.append(channel.send_heartbeat)
    with contextlib.suppress(Exception):  # The first query meets the same failure, and reports it.
        import_onnx()

    session: Session | None = None
    open_model = None
    while True:
        (*model, draft), request = marshal.loads(channel.receive())
        if session is not None and (model != open_model or not session.is_current()):
            session = None
            gc.unfreeze()
            gc.collect()
        if session is None:
            path, confine, old = open_model = model
            session = Session(Path(path), confine)
            session = ComparisonSession(Session(Path(old[0]), old[1]), session) if old else session
        channel.send(*_run(drafts_of(session).session(draft) if draft else session, request))
        if draft and drafts_of(session).has_garbage(draft):
            gc.unfreeze()
            gc.collect()
            gc.freeze()


def _run(session: Session, request: tuple[object, ...]) -> tuple[int, bytes]:
    # Building a model makes many objects and little garbage: the collector would only slow it down.
    parts_before = session.parts_built
    gc.disable()
    try:
        return RESULT, unpack_request(request).answer(session)
    except ViewerError as error:
        is_full = error.__context__ is not None and is_disk_full(error.__context__)
        failure = "disk_full" if is_full else error.code, error.message
    except MemoryError:
        failure = "out_of_memory", ""
    except Exception as error:
        if is_disk_full(error):
            return FAILURE, marshal.dumps(no_room().args)
        import traceback

        traceback.print_exc()
        failure = (
            "internal",
            f"A bug in viewer stopped the work on {session.path.name} ({type(error).__name__}: {error}). "
            "Run with VIEWER_DEBUG=1 to see where.",
        )
    finally:
        if session.parts_built > parts_before:
            gc.freeze()
        gc.enable()
    return FAILURE, marshal.dumps(failure)
