"""The one-file page, as a download."""

from flask import Blueprint, Response, request

from viewer.errors import ViewerError
from viewer.web.access import AccessRule, allow, may
from viewer.web.downloads import attachment
from viewer.web.site import site, target_of
from viewer.workers.sizes import read_sizes

routes = Blueprint("one_file", __name__, url_prefix="/api/models/<model_id>")


@routes.get("/page.html")
@allow(AccessRule.READ)
def page(model_id: str) -> Response:
    entry, asked = site().store.get(model_id), request.args
    weights, traces = (asked.get(flag) in ("1", "true") for flag in ("weights", "traces"))
    if weights and not may(AccessRule.WEIGHTS):
        raise ViewerError("forbidden", "This link was shared without weights.")
    sizes = read_sizes(asked.getlist("dim"), asked.getlist("shape"))
    opening = asked.get("view", "{}"), asked.get("fragment", ""), asked.get("note", "").strip()
    html = site().pool.run(
        target_of(entry), "one_file", sizes, weights, traces, entry.name, *opening, lane="slow"
    )
    headers = {"Content-Disposition": attachment(entry.name.removesuffix(".onnx"), ".html", "view")}
    return Response(html, headers=headers, content_type="text/html; charset=utf-8")
