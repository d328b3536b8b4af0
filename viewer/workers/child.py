"""The main loop of a worker process: it runs jobs until its parent ends."""

import contextlib
import gc
import marshal
from pathlib import Path

from viewer import heartbeat
from viewer.errors import ViewerError, is_disk_full, no_room
from viewer.supervisor.child import FAILURE, RESULT, Channel
from viewer.workers.comparing import ComparisonSession
from viewer.workers.deferred import import_onnx
from viewer.workers.jobs import JOBS
from viewer.workers.session import Session


def serve(channel: Channel) -> None:
    heartbeat.listeners.append(channel.send_heartbeat)
    with contextlib.suppress(Exception):  # The first job meets the same failure, and reports it.
        import_onnx()

    session: Session | None = None
    while True:
        path, confine, old, job, arguments = marshal.loads(channel.receive())
        if session is not None and not _is_current(session, path, confine, old):
            session = None
            gc.unfreeze()
            gc.collect()
        if session is None:
            session = Session(Path(path), confine)
            session = ComparisonSession(Session(Path(old[0]), old[1]), session) if old else session
        channel.send(*_run(session, job, arguments))


def _is_current(session: Session, path: str, confine: bool, old: tuple[str, bool] | None) -> bool:
    if isinstance(session, ComparisonSession) and old:
        return session.old.is_current(Path(old[0]), old[1]) and session.new.is_current(Path(path), confine)
    return not isinstance(session, ComparisonSession) and not old and session.is_current(Path(path), confine)


def _run(session: Session, job: str, arguments: tuple[object, ...]) -> tuple[int, bytes]:
    # Building a model makes many objects and little garbage: the collector would only slow it down.
    parts_before = session.parts_built
    gc.disable()
    try:
        if isinstance(session, ComparisonSession):
            return RESULT, session.run(job, *arguments)
        return RESULT, JOBS[job](session, *arguments)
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
