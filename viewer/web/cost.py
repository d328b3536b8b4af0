"""Routes for what a model holds and costs."""

from flask import Blueprint, Response

from viewer.web.access import AccessRule, allow
from viewer.web.questions import tried_sizes
from viewer.web.responses import encoded_json
from viewer.web.site import site, target_of
from viewer.workers.pool import Argument

routes = Blueprint("cost", __name__, url_prefix="/api/models/<model_id>/answers")


@routes.get("/overview")
@allow(AccessRule.READ)
def overview(model_id: str) -> Response:
    return _answer(model_id, "overview", tried_sizes())


@routes.get("/bytes")
@allow(AccessRule.READ)
def byte_tree(model_id: str) -> Response:
    return _answer(model_id, "bytes")


@routes.get("/tables")
@allow(AccessRule.READ)
def tables(model_id: str) -> Response:
    return _answer(model_id, "tables", tried_sizes())


def _answer(model_id: str, job: str, *arguments: Argument) -> Response:
    target = target_of(site().store.get(model_id))
    return encoded_json(site().answers.run(target, job, *arguments))
