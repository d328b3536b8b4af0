"""The routes that a team server needs."""

from flask import Blueprint, Response, jsonify

from viewer.queries.query import AccessRule
from viewer.web.access import allow
from viewer.web.context import context
from viewer.web.credentials import set_cookie

routes = Blueprint("team", __name__)


@routes.get("/health")
@allow(AccessRule.PUBLIC)
def health() -> Response:
    context().store.check()
    return jsonify(status="ok")


@routes.post("/api/session")
@allow(AccessRule.MANAGE)
def sign_in() -> Response:
    response = jsonify(signed_in=True)
    set_cookie(response)
    return response
