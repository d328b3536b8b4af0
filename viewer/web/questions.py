"""Routes that ask a model's worker something."""

from contextlib import suppress
from functools import partial

from flask import Blueprint, Response, request

from viewer.errors import ViewerError
from viewer.store import Entry, Store
from viewer.web.access import AccessRule, allow
from viewer.web.responses import encoded_json
from viewer.web.site import site, target_of
from viewer.workers.pool import Argument
from viewer.workers.refining import run_refined
from viewer.workers.sizes import NO_SIZES, PlainSizes, read_sizes

routes = Blueprint("questions", __name__, url_prefix="/api/models/<model_id>")


@routes.get("")
@allow(AccessRule.READ)
def model_json(model_id: str) -> Response:
    target = target_of(site().store.get(model_id))
    return encoded_json(site().pool.run(target, "model_json", tried_sizes(), lane="slow"))


@routes.post("/scene")
@allow(AccessRule.READ)
def scene(model_id: str) -> Response:
    entry = site().store.get(model_id)
    response = encoded_json(with_shapes(entry, "scene", request.get_data() or b"{}"))
    response.call_on_close(partial(_remember, site().store, entry))
    return response


@routes.get("/details")
@allow(AccessRule.READ)
def details(model_id: str) -> Response:
    return encoded_json(with_shapes(site().store.get(model_id), "details", request.args.get("key", "")))


@routes.get("/index")
@allow(AccessRule.READ)
def index(model_id: str) -> Response:
    entry = site().store.get(model_id)
    while not (whole := with_shapes(entry, "index")):
        pass
    return encoded_json(whole)


@routes.get("/shapes")
@allow(AccessRule.READ)
def shapes(model_id: str) -> Response:
    target = target_of(site().store.get(model_id))
    return encoded_json(run_refined(site().pool, target, tried_sizes(), "refined"))


@routes.get("/sizable")
@allow(AccessRule.READ)
def sizable(model_id: str) -> Response:
    return encoded_json(site().pool.run(target_of(site().store.get(model_id)), "sizable"))


@routes.get("/revision")
@allow(AccessRule.READ)
def revision(model_id: str) -> Response:
    entry = site().store.get(model_id)
    can_change = any(side.kind == "file" for side in entry.sides or (entry,))
    return encoded_json(site().pool.run(target_of(entry), "revision") if can_change else b"null")


def tried_sizes() -> PlainSizes:
    return read_sizes(request.args.getlist("dim"), request.args.getlist("shape"))


def with_shapes(entry: Entry, job: str, *arguments: Argument) -> bytes:
    """A request that names no sizes, and does not insist, takes the shapes that are at hand."""
    if run_id := request.args.get("run"):
        from viewer.web.runs import with_run_shapes

        return with_run_shapes(entry, run_id, job, *arguments)
    sizes = tried_sizes()
    if sizes == NO_SIZES and "refined" not in request.args:
        return site().pool.run(target_of(entry), job, *arguments)
    return run_refined(site().pool, target_of(entry), sizes, job, *arguments)


def _remember(store: Store, entry: Entry) -> None:
    """After the answer, so that the picture neither waits for the disk nor needs room on it."""
    with suppress(ViewerError):
        store.mark_opened(entry)
