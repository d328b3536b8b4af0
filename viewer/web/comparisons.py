"""The route that creates a comparison."""

from flask import Blueprint, Response, jsonify, request

from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.queries.query import AccessRule
from viewer.store import Entry
from viewer.web.access import allow
from viewer.web.site import link_to, site, target_of

routes = Blueprint("comparisons", __name__, url_prefix="/api")


@routes.post("/comparisons")
@allow(AccessRule.MANAGE)
def create_comparison() -> tuple[Response, int]:
    asked = request.get_json(force=True, silent=True)
    if not isinstance(asked, dict) or not all(isinstance(asked.get(side), str) for side in ("old", "new")):
        raise ViewerError("bad_request", "Send a JSON object with the ids of two models as old and new.")
    entry = site().store.comparison(_model(asked["old"]), _model(asked["new"]))
    site().pool.submit(target_of(entry), viewing.scene())
    return jsonify(link_to(entry)), 201


def _model(model_id: str) -> Entry:
    entry = site().store.get(model_id.encode(errors="replace").decode())
    if entry.kind in ("share", "comparison"):
        what = "a shared copy" if entry.kind == "share" else "a comparison"
        raise ViewerError("bad_request", f"{entry.name} is {what}. Choose a model instead.")
    return entry
