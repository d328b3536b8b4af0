"""The Python script that rebuilds a model, as a download."""

import json
from contextlib import ExitStack
from pathlib import Path

from flask import Blueprint, Response

from viewer.queries import exports
from viewer.queries.query import AccessRule
from viewer.scratch import scratch_folder
from viewer.web.access import allow
from viewer.web.downloads import attachment, pieces, zipped
from viewer.web.site import ask, site

routes = Blueprint("script", __name__, url_prefix="/api/models/<model_id>")


@routes.get("/script")
@allow(AccessRule.WEIGHTS)
def script(model_id: str) -> Response:
    entry = site().store.get(model_id)
    entry = entry.sides[1] if entry.sides else entry
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        answer = ask(entry, exports.script(path=str(folder / "build.py"), model_name=entry.name))
        written = json.loads(answer)
        files = [folder / name for name in written["files"]]
        if len(files) > 1:
            response, suffix = Response(zipped(files, folder), content_type="application/zip"), ".zip"
        else:
            response, suffix = Response(pieces(files[0]), content_type="text/x-python; charset=utf-8"), ".py"
        response.headers["Content-Disposition"] = attachment(
            f"build_{Path(entry.name).stem}", suffix, "build"
        )
        if written["warnings"]:
            response.headers["Viewer-Missing-Data"] = "1"
        response.call_on_close(stack.pop_all().close)
    return response
