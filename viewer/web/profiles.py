"""Routes that profile a model, or lay a file's times or values on its nodes."""

from functools import partial

from flask import Blueprint, Response, request

from viewer.errors import ViewerError
from viewer.queries import profiling
from viewer.queries.query import AccessRule
from viewer.settings import MEGABYTE
from viewer.store.names import printable
from viewer.web.access import allow
from viewer.web.responses import encoded_json
from viewer.web.site import ask, site
from viewer.web.tasks import start_with_inputs

routes = Blueprint("profiles", __name__, url_prefix="/api/models/<model_id>")

_MARKS = {"point": ".", "comma": ",", "": ""}


@routes.post("/profiles")
@allow(AccessRule.MANAGE)
def profile_here(model_id: str) -> Response:
    return start_with_inputs(
        model_id, partial(profiling.profile_here, optimise=request.args.get("optimize") != "0")
    )


@routes.post("/node-data")
@allow(AccessRule.MANAGE)
def profile_file(model_id: str) -> Response:
    """The body is the file. Nothing of it is kept."""
    entry = site().store.get(model_id)
    name, decimal = printable(request.args.get("name") or "The file"), request.args.get("decimal", "")
    if decimal not in _MARKS:
        raise ViewerError("bad_request", "Set decimal to point or comma, or leave it out.")
    limit = site().settings.profile_mb
    if (request.content_length or 0) > limit * MEGABYTE:
        raise ViewerError(
            "too_large",
            f"{name} is over {limit:,} MB, which is the limit. "
            "Profile fewer runs, or raise VIEWER_PROFILE_MB.",
        )
    request.max_content_length = limit * MEGABYTE
    content, column = request.get_data(), request.args.get("column", "")
    asked = profiling.profile_file(content=content, name=name, column=column, decimal=_MARKS[decimal])
    return encoded_json(ask(entry, asked))
