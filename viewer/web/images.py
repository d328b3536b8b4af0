"""The route that draws a view as SVG, PNG or DOT."""

import json

from flask import Blueprint, Response, request

from viewer.web.access import AccessRule, allow
from viewer.web.downloads import attachment
from viewer.web.questions import with_shapes
from viewer.web.site import site, target_of

routes = Blueprint("images", __name__, url_prefix="/api/models/<model_id>")

_TYPES = {
    "svg": "image/svg+xml; charset=utf-8",
    "png": "image/png",
    "dot": "text/vnd.graphviz; charset=utf-8",
}


@routes.route("/image.<any(svg, png, dot):kind>", methods=["GET", "POST"])
@allow(AccessRule.READ)
def image(model_id: str, kind: str) -> Response:
    entry = site().store.get(model_id)
    asked: dict[str, object] = {
        name: request.args[name] for name in ("theme", "scale", "transparent") if name in request.args
    }
    if "area" in request.args:
        asked["area"] = request.args["area"].split(",")
    scene = with_shapes(entry, "scene", request.get_data() or b"{}")
    body = request.get_json(force=True, silent=True)
    if isinstance(body, dict) and body.get("colouring"):
        asked["colouring"] = body["colouring"]
    look = json.dumps(asked | {"format": kind}).encode()
    drawn = site().pool.run(target_of(entry), "image_of_scene", scene, look, lane="slow")
    disposition = attachment(entry.name.removesuffix(".onnx"), f".{kind}", "model")
    return Response(drawn, content_type=_TYPES[kind], headers={"Content-Disposition": disposition})
