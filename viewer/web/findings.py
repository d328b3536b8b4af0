"""The routes that list a model's findings."""

from flask import Blueprint, Response, request

from viewer.errors import ViewerError
from viewer.web.access import AccessRule, allow
from viewer.web.responses import encoded_json
from viewer.web.site import site, target_of
from viewer.workers.sizes import read_sizes

routes = Blueprint("findings", __name__, url_prefix="/api/models/<model_id>/answers")

_LINGER_SECONDS = 2
"""Every page asks once, so the slow worker's memory is soon given back."""


@routes.get("/findings")
@allow(AccessRule.READ)
def findings(model_id: str) -> Response:
    return _answer(model_id, weights=False)


@routes.get("/findings-in-weights")
@allow(AccessRule.WEIGHTS)
def findings_in_weights(model_id: str) -> Response:
    return _answer(model_id, weights=True)


def _answer(model_id: str, *, weights: bool) -> Response:
    entry = site().store.get(model_id)
    if entry.sides:
        raise ViewerError("bad_request", "A comparison has no findings. Ask for those of one of its models.")
    target = target_of(entry)
    sizes = read_sizes(request.args.getlist("dim"), request.args.getlist("shape"))
    answer = site().answers.run(target, "findings", "json", weights, sizes, linger=_LINGER_SECONDS)
    return encoded_json(answer[1:])
