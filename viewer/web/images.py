"""The route that draws a view as SVG, PNG or DOT."""

import json

from flask import Blueprint, Response, request

from viewer.queries import viewing
from viewer.queries.images import image_of_scene
from viewer.queries.query import AccessRule
from viewer.web.access import allow
from viewer.web.downloads import attachment
from viewer.web.queries import answer
from viewer.web.site import ask, site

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
    scene = answer(entry, viewing.scene)
    body = request.get_json(force=True, silent=True)
    if isinstance(body, dict) and body.get("colouring"):
        asked["colouring"] = body["colouring"]
    look = json.dumps(asked | {"format": kind}).encode()
    drawn = ask(entry, image_of_scene(scene=scene, options=look))
    disposition = attachment(entry.name.removesuffix(".onnx"), f".{kind}", "model")
    return Response(drawn, content_type=_TYPES[kind], headers={"Content-Disposition": disposition})
