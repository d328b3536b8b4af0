"""The routes that run or profile a model, and serve a run's values. They are for members only."""

from functools import partial

from flask import Blueprint, Response, request

from viewer.errors import ViewerError
from viewer.queries import profiling
from viewer.queries.query import AccessRule
from viewer.queries.run_values import run_tensor, run_tensor_piece
from viewer.queries.running import run
from viewer.settings import MEGABYTE
from viewer.store.names import printable
from viewer.web.access import allow
from viewer.web.context import ask, context
from viewer.web.responses import encoded_json
from viewer.web.tasks import start_with_inputs, task_of
from viewer.web.tensors import TensorSource, npy_response, tensor_response

routes = Blueprint("runs", __name__, url_prefix="/api/models/<model_id>")

_MARKS = {"point": ".", "comma": ",", "": ""}


@routes.post("/runs")
@allow(AccessRule.MANAGE)
def start(model_id: str) -> Response:
    return start_with_inputs(model_id, run)


@routes.get("/runs/<run_id>/tensor")
@allow(AccessRule.MANAGE)
def tensor(model_id: str, run_id: str) -> Response:
    return tensor_response(_tensors_of_run(model_id, run_id))


@routes.get("/runs/<run_id>/tensor.npy")
@allow(AccessRule.MANAGE)
def npy(model_id: str, run_id: str) -> Response:
    return npy_response(_tensors_of_run(model_id, run_id))


def _tensors_of_run(model_id: str, run_id: str) -> TensorSource:
    entry, folder = context().store.get(model_id), str(task_of(model_id, run_id).folder)
    return TensorSource(entry, partial(run_tensor, folder=folder), partial(run_tensor_piece, folder=folder))


@routes.post("/profiles")
@allow(AccessRule.MANAGE)
def profile_here(model_id: str) -> Response:
    return start_with_inputs(
        model_id, partial(profiling.profile_here, optimise=request.args.get("optimize") != "0")
    )


@routes.post("/node-data")
@allow(AccessRule.MANAGE)
def profile_file(model_id: str) -> Response:
    """Match the profile or table in the request's body to the model's nodes. The file is not stored."""
    entry = context().store.get(model_id)
    name, decimal = printable(request.args.get("name") or "The file"), request.args.get("decimal", "")
    if decimal not in _MARKS:
        raise ViewerError("bad_request", "Set decimal to point or comma, or leave it out.")
    limit = context().settings.profile_mb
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
