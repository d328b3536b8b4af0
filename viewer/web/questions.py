"""Routes that ask a model's worker something."""

from contextlib import suppress
from functools import partial

from flask import Blueprint, Response, request

from viewer.errors import ViewerError
from viewer.store import Entry, Store
from viewer.web.access import Rule, allow
from viewer.web.responses import encoded_json
from viewer.web.site import site, target_of

routes = Blueprint("questions", __name__, url_prefix="/api/models/<model_id>")


@routes.get("")
@allow(Rule.READ)
def model_json(model_id: str) -> Response:
    return encoded_json(site().pool.run(target_of(site().store.get(model_id)), "model_json"))


@routes.post("/scene")
@allow(Rule.READ)
def scene(model_id: str) -> Response:
    entry = site().store.get(model_id)
    reply = site().pool.submit(target_of(entry), "scene", request.get_data() or b"{}")
    response = encoded_json(reply.result())
    response.call_on_close(partial(_remember, site().store, entry))
    return response


@routes.get("/details")
@allow(Rule.READ)
def details(model_id: str) -> Response:
    target = target_of(site().store.get(model_id))
    return encoded_json(site().pool.run(target, "details", request.args.get("key", "")))


@routes.get("/index")
@allow(Rule.READ)
def index(model_id: str) -> Response:
    target = target_of(site().store.get(model_id))
    while not (whole := site().pool.run(target, "index")):
        pass
    return encoded_json(whole)


def _remember(store: Store, entry: Entry) -> None:
    """After the answer, so that the picture neither waits for the disk nor needs room on it."""
    with suppress(ViewerError):
        store.mark_opened(entry)
