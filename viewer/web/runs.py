"""The routes that run or profile a model, and serve a run's values. They are for members only.

A run or a profile is a task. It lives in the store, so any server on that store can follow or cancel it.
"""

import contextlib
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from flask import Response, jsonify, make_response, request

from viewer.errors import ViewerError
from viewer.queries import profiling
from viewer.queries.precision import PRECISIONS, precision
from viewer.queries.query import AccessRule, Request
from viewer.queries.run_request import RunRequest, parse_iterations
from viewer.queries.run_values import run_tensor, run_tensor_piece
from viewer.queries.running import run
from viewer.scratch import removed_if_killed
from viewer.settings import MEGABYTE
from viewer.store.database import unusable
from viewer.store.folder import own_entries, private_folder
from viewer.store.names import printable
from viewer.web.access import MODEL_ID, Routes
from viewer.web.context import ask, context, model_ref, requested_variant
from viewer.web.multipart import form_files
from viewer.web.responses import encoded_json
from viewer.web.tensors import npy_response, tensor_response
from viewer.workers.tasks import Task

routes = Routes("runs", __name__, url_prefix="/api/models/<model_id>")

_MARKS = {"point": ".", "comma": ",", "": ""}
_KEPT = 32
_KEPT_SECONDS = 24 * 3600
_ALIVE_SECONDS = 60
_NO_ROOM = "With those of recent runs, these inputs exceed the server's quota. Raise VIEWER_QUOTA_MB."


@routes.post("/runs", access=AccessRule.MANAGE)
def start(model_id: str) -> Response:
    return _start_with_inputs(model_id, run)


@routes.get("/runs/<run_id>/tensor", access=AccessRule.MANAGE)
def tensor(model_id: str, run_id: str) -> Response:
    entry, folder = context().store.get(model_id), str(task_of(model_id, run_id).folder)
    return tensor_response(entry, partial(run_tensor, folder=folder))


@routes.get("/runs/<run_id>/tensor.npy", access=AccessRule.MANAGE)
def npy(model_id: str, run_id: str) -> Response:
    entry, folder = context().store.get(model_id), str(task_of(model_id, run_id).folder)
    return npy_response(entry, partial(run_tensor, folder=folder), partial(run_tensor_piece, folder=folder))


@routes.post("/profiles", access=AccessRule.MANAGE)
def profile_here(model_id: str) -> Response:
    return _start_with_inputs(
        model_id, partial(profiling.profile_here, optimise=request.args.get("optimize") != "0")
    )


@routes.post("/precision", access=AccessRule.MANAGE)
def check_precision(model_id: str) -> Response:
    to, text = request.args.get("to"), request.args.get("tolerance")
    tolerance = request.args.get("tolerance", type=float)
    if to not in PRECISIONS:
        raise ViewerError("bad_request", "Add to=float16, to=int8 or to=int4.")
    if text and (tolerance is None or not 0 <= tolerance < float("inf")):
        raise ViewerError("bad_request", f"{text[:40]!r} is not a tolerance. Give a number from 0.")
    return _start_with_inputs(model_id, partial(precision, to=to, tolerance=tolerance))


@routes.post("/node-data", access=AccessRule.MANAGE)
def profile_file(model_id: str) -> Response:
    """Match the profile or table in the request's body to the model's nodes. The file is not stored."""
    entry = context().store.get(model_id)
    name, decimal = printable(request.args.get("name") or "The file"), request.args.get("decimal", "")
    if decimal not in _MARKS:
        raise ViewerError("bad_request", "Set decimal to point or comma, or leave it out.")
    limit = context().settings.profile_mb
    if (request.content_length or 0) > limit * MEGABYTE:
        raise ViewerError(
            "too_large",
            f"{name} is over {limit:,} MB, which is the limit. "
            "Profile fewer runs, or raise VIEWER_PROFILE_MB.",
        )
    request.max_content_length = limit * MEGABYTE
    content, column = request.get_data(), request.args.get("column", "")
    asked = profiling.profile_file(content=content, name=name, column=column, decimal=_MARKS[decimal])
    return encoded_json(ask(entry, asked))


@routes.get("/tasks/<task_id>", access=AccessRule.MANAGE)
def state(model_id: str, task_id: str) -> Response:
    return encoded_json(task_of(model_id, task_id).state())


@routes.delete("/tasks/<task_id>", access=AccessRule.MANAGE)
def cancel(model_id: str, task_id: str) -> Response:
    task_of(model_id, task_id).cancel()
    return Response(status=204)


def _start_with_inputs(model_id: str, query: Callable[..., Request[object]]) -> Response:
    """Start a task, and answer 202 with its id. `query` gets `folder` and `request`.

    The URL has `dim`, `shape` and `seed`. A form's field is `file`, or `input:NAME` for a certain input.
    """
    entry, variant, seed = context().store.get(model_id), requested_variant(), request.args.get("seed") or "0"
    if not (seed.isascii() and seed.isdecimal() and len(seed) < 19):
        raise ViewerError("bad_request", f"{seed[:40]!r} is not a seed. Give a whole number from 0.")
    task_id = secrets.token_hex(8)
    folder = context().store.tasks / f"{entry.id}-{task_id}"
    with contextlib.ExitStack() as unfinished:
        try:
            _sweep()
            unfinished.enter_context(removed_if_killed(folder))
            context().store.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            private_folder(folder)
            Task(folder).reserve()
            wanted = RunRequest(
                variant=variant,
                seed=int(seed),
                iterations=parse_iterations(request.args.getlist("iteration")),
                preprocess=tuple(request.args.getlist("preprocess")),
                files=(files := _receive(folder)),
                saved=_saved_index(files),
                runtime=request.args.get("runtime", ""),
                against_runtime=request.args.get("against_runtime", ""),
            )
            asked = query(folder=str(folder), request=wanted)
        except (OSError, ViewerError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise (unusable(context().store.folder, error) if isinstance(error, OSError) else error) from None
        Task(folder).start(context().pool, model_ref(entry), asked)
    return make_response(jsonify(id=task_id), 202)


def task_of(model_id: str, task_id: str) -> Task:
    folder = context().store.tasks / f"{context().store.get(model_id).id}-{task_id}"
    if not MODEL_ID.fullmatch(task_id) or not folder.is_dir():
        raise ViewerError("no_such_part", "That run is no longer kept. Run the model again.")
    return Task(folder)


def _saved_index(files: tuple[tuple[str, str, str], ...]) -> int | None:
    """Find the file that the URL's `against` names. It holds the values to compare with."""
    if not (name := request.args.get("against")):
        return None
    if name not in (names := [file[1] for file in files]):
        raise ViewerError("bad_request", "Set against to the name of an .npz file in the form.")
    return names.index(name)


def _receive(folder: Path) -> tuple[tuple[str, str, str], ...]:
    files: list[tuple[str, str, str]] = []
    quota = context().settings.quota_mb * MEGABYTE
    room = quota - sum(_sizes_of_inputs()) if quota else float("inf")
    for field, name, content in form_files():
        path = folder / f"input-{len(files)}"
        with path.open("wb") as file:
            for piece in content:
                if (room := room - len(piece)) < 0:
                    raise ViewerError("quota", _NO_ROOM)
                file.write(piece)
        files.append((str(path), printable(name), unquote(field[6:]) if field.startswith("input:") else ""))
    return tuple(files)


def _sizes_of_inputs() -> Iterator[int]:
    for file in context().store.tasks.glob("*/input-*"):
        with contextlib.suppress(FileNotFoundError):
            yield file.stat().st_size


def _sweep() -> None:
    ages = []
    for folder in own_entries(context().store.tasks):
        with contextlib.suppress(FileNotFoundError):  # Another server may remove the folder first.
            ages.append((time.time() - folder.stat().st_mtime, folder))
    for rank, (age, folder) in enumerate(sorted(ages)):
        if age > (_KEPT_SECONDS if rank < _KEPT else _ALIVE_SECONDS):
            shutil.rmtree(folder, ignore_errors=True)
