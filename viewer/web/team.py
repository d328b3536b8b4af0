"""The routes that running a server for others needs."""

from flask import Blueprint, Response, jsonify

from viewer.queries.query import AccessRule
from viewer.web.access import allow
from viewer.web.credentials import set_cookie
from viewer.web.site import site

routes = Blueprint("team", __name__)


@routes.get("/health")
@allow(AccessRule.PUBLIC)
def health() -> Response:
    site().store.check()
    return jsonify(status="ok")


@routes.post("/api/session")
@allow(AccessRule.MANAGE)
def sign_in() -> Response:
    response = jsonify(signed_in=True)
    set_cookie(response)
    return response
