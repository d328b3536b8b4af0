"""The one-file page, as a download."""

from flask import Blueprint, Response, request

from viewer.errors import ViewerError
from viewer.queries import exports
from viewer.queries.query import AccessRule
from viewer.web.access import allow, may
from viewer.web.downloads import attachment
from viewer.web.site import ask, requested_variant, site

routes = Blueprint("standalone", __name__, url_prefix="/api/models/<model_id>")


@routes.get("/page.html")
@allow(AccessRule.READ)
def page(model_id: str) -> Response:
    entry, asked = site().store.get(model_id), request.args
    weights, traces = (asked.get(flag) in ("1", "true") for flag in ("weights", "traces"))
    if weights and not may(AccessRule.WEIGHTS):
        raise ViewerError("forbidden", "This link was shared without weights.")
    wanted = exports.standalone_html(
        variant=requested_variant(),
        weights=weights,
        traces=traces,
        name=entry.name,
        view=asked.get("view", "{}"),
        fragment=asked.get("fragment", ""),
        note=asked.get("note", "").strip(),
    )
    html = ask(entry, wanted)
    headers = {"Content-Disposition": attachment(entry.name.removesuffix(".onnx"), ".html", "view")}
    return Response(html, headers=headers, content_type="text/html; charset=utf-8")
