"""The routes that run a model and yield the values of a run. They are for members only."""

from functools import partial

from flask import Blueprint, Response

from viewer.queries.query import AccessRule
from viewer.queries.run_values import run_tensor, run_tensor_piece
from viewer.queries.running import run
from viewer.web.access import allow
from viewer.web.site import site
from viewer.web.tasks import start_with_inputs, task_of
from viewer.web.tensors import TensorSource, npy_response, tensor_response

routes = Blueprint("runs", __name__, url_prefix="/api/models/<model_id>/runs")


@routes.post("")
@allow(AccessRule.MANAGE)
def start(model_id: str) -> Response:
    return start_with_inputs(model_id, run)


@routes.get("/<run_id>/tensor")
@allow(AccessRule.MANAGE)
def tensor(model_id: str, run_id: str) -> Response:
    return tensor_response(_tensors_of_run(model_id, run_id))


@routes.get("/<run_id>/tensor.npy")
@allow(AccessRule.MANAGE)
def npy(model_id: str, run_id: str) -> Response:
    return npy_response(_tensors_of_run(model_id, run_id))


def _tensors_of_run(model_id: str, run_id: str) -> TensorSource:
    entry, folder = site().store.get(model_id), str(task_of(model_id, run_id).folder)
    return TensorSource(entry, partial(run_tensor, folder=folder), partial(run_tensor_piece, folder=folder))
