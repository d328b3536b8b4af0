"""Routes that make a comparison and tell what changed."""

import json
import math
import time

from flask import Blueprint, Response, jsonify, request

from viewer.errors import ViewerError
from viewer.store import Entry
from viewer.web.access import AccessRule, allow
from viewer.web.questions import with_shapes
from viewer.web.responses import encoded_json
from viewer.web.site import link_to, site, target_of

routes = Blueprint("comparisons", __name__, url_prefix="/api")

_PROGRESS_SECONDS = 0.3


@routes.post("/comparisons")
@allow(AccessRule.MANAGE)
def create_comparison() -> tuple[Response, int]:
    asked = request.get_json(force=True, silent=True)
    if not isinstance(asked, dict) or not all(isinstance(asked.get(side), str) for side in ("old", "new")):
        raise ViewerError("bad_request", "Send a JSON object with the ids of two models as old and new.")
    entry = site().store.comparison(_model(asked["old"]), _model(asked["new"]))
    site().pool.submit(target_of(entry), "scene")
    return jsonify(link_to(entry)), 201


@routes.get("/models/<model_id>/answers/changes")
@allow(AccessRule.READ)
def changes(model_id: str) -> Response:
    entry = site().store.get(model_id)
    if entry.sides is None:
        raise ViewerError("not_a_comparison", f"{entry.name} is one model. Compare it with another first.")
    if "progress" in request.args:
        return jsonify(progress=_read_weights(entry, _PROGRESS_SECONDS))
    # The page shows what the samples say while the rest is read. Any other client gets the final answer.
    if "early" not in request.args:
        _read_weights(entry, math.inf)
    if "change" not in request.args:
        return encoded_json(site().pool.run(target_of(entry), "changes"))
    if (number := request.args.get("change", type=int)) is None:
        raise ViewerError("bad_request", "Give change as a position in the list of changes, from 0.")
    return encoded_json(with_shapes(entry, "change", number))


def _read_weights(entry: Entry, seconds: float) -> float | None:
    """The share that is read after this long, or None once all is. Other jobs pass between the steps."""
    until = time.monotonic() + seconds
    while True:
        share: float | None = json.loads(site().pool.run(target_of(entry), "read_weights"))
        if share is None or time.monotonic() >= until:
            return share


def _model(model_id: str) -> Entry:
    entry = site().store.get(model_id.encode(errors="replace").decode())
    if entry.kind in ("share", "comparison"):
        what = "a shared copy" if entry.kind == "share" else "a comparison"
        raise ViewerError("bad_request", f"{entry.name} is {what}. Choose a model instead.")
    return entry
