"""The routes that export a model as an image, a Python script or standalone HTML, and a tensor as .npy."""

import json
from contextlib import ExitStack
from pathlib import Path

from flask import Response, request

from viewer.errors import ViewerError
from viewer.queries import exports, viewing
from viewer.queries.exports import image_of_scene
from viewer.queries.query import AccessRule
from viewer.scratch import scratch_folder
from viewer.web.access import Routes, may
from viewer.web.context import ask, context, requested_variant
from viewer.web.downloads import attachment, pieces, zipped
from viewer.web.queries import answer
from viewer.web.tensors import npy_response

routes = Routes("exports", __name__, url_prefix="/api/models/<model_id>")

_TYPES = {
    "svg": "image/svg+xml; charset=utf-8",
    "png": "image/png",
    "pdf": "application/pdf",
    "dot": "text/vnd.graphviz; charset=utf-8",
}


@routes.route("/image.<any(svg, png, pdf, dot):kind>", methods=["GET", "POST"], access=AccessRule.READ)
def image(model_id: str, kind: str) -> Response:
    entry = context().store.model_or_draft(model_id)
    asked: dict[str, object] = {
        name: request.args[name] for name in ("theme", "scale", "zoom", "transparent") if name in request.args
    }
    if "area" in request.args:
        if request.args.get("aspect"):
            raise ViewerError("bad_request", "An aspect ratio moves the boxes, so it cannot have an area.")
        asked["area"] = request.args["area"].split(",")
    scene = answer(entry, viewing.scene)
    body = request.get_json(force=True, silent=True)
    if isinstance(body, dict):
        asked |= {name: body[name] for name in ("colouring", "selection", "badges") if body.get(name)}
    look = json.dumps(asked | {"format": kind}).encode()
    drawn = ask(entry, image_of_scene(scene=scene, options=look))
    stem = entry.name.removesuffix(".onnx") + (".edited" if entry.draft else "")
    return attachment(drawn, _TYPES[kind], stem, f".{kind}")


@routes.get("/script", access=AccessRule.WEIGHTS)
def script(model_id: str) -> Response:
    entry = context().store.get(model_id)
    entry = entry.sides[1] if entry.sides else entry
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        answer = ask(entry, exports.script(path=str(folder / "build.py"), model_name=entry.name))
        written = json.loads(answer)
        files = [folder / name for name in written["files"]]
        stem = f"build_{Path(entry.name).stem}"
        if len(files) > 1:
            response = attachment(zipped(files, folder), "application/zip", stem, ".zip", "build")
        else:
            response = attachment(pieces(files[0]), "text/x-python; charset=utf-8", stem, ".py", "build")
        if written["warnings"]:
            response.headers["Viewer-Missing-Data"] = "1"
        response.call_on_close(stack.pop_all().close)
    return response


@routes.route("/page.html", methods=["GET", "POST"], access=AccessRule.READ)
def page(model_id: str) -> Response:
    entry, asked = context().store.get(model_id), request.values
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
    return attachment(html, "text/html; charset=utf-8", entry.name.removesuffix(".onnx"), ".html", "view")


@routes.get("/tensor.npy", access=AccessRule.WEIGHTS)
def tensor(model_id: str) -> Response:
    return npy_response(context().store.model_or_draft(model_id), viewing.tensor, viewing.tensor_piece)
