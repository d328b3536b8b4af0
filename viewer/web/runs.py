"""The routes that run a model and yield the values of a run. They are for members only."""

from flask import Blueprint, Response

from viewer.errors import ViewerError
from viewer.store import Entry
from viewer.web.access import AccessRule, allow, may
from viewer.web.site import site, target_of
from viewer.web.tasks import start_with_inputs, task_of
from viewer.web.tensors import Ask, npy_response, tensor_response
from viewer.workers.pool import Argument

routes = Blueprint("runs", __name__, url_prefix="/api/models/<model_id>/runs")


@routes.post("")
@allow(AccessRule.MANAGE)
def start(model_id: str) -> Response:
    return start_with_inputs(model_id, "run")


@routes.get("/<run_id>/tensor")
@allow(AccessRule.MANAGE)
def tensor(model_id: str, run_id: str) -> Response:
    return tensor_response(_asker(model_id, run_id))


@routes.get("/<run_id>/tensor.npy")
@allow(AccessRule.MANAGE)
def npy(model_id: str, run_id: str) -> Response:
    return npy_response(_asker(model_id, run_id))


def with_run_shapes(entry: Entry, run_id: str, job: str, *arguments: Argument) -> bytes:
    """Runs a quick job whose last argument is the sizes, with the run's shapes kept as if for some sizes."""
    if not may(AccessRule.MANAGE):
        raise ViewerError("forbidden", "A run is shown only to those who have the server's access token.")
    pool, target, folder = site().pool, target_of(entry), str(task_of(entry.id, run_id).folder)
    sizes = ((run_id, -1),), ()  # No person can ask for a size below zero.
    try:
        return pool.run(target, job, *arguments, sizes)
    except ViewerError as error:
        if error.code != "not_refined":
            raise
    pool.run(
        target, "adopt_run", folder, run_id, sizes, pool.run(target, "run_parcel", folder, lane="values")
    )
    return pool.run(target, job, *arguments, sizes)


def _asker(model_id: str, run_id: str) -> Ask:
    pool, target = site().pool, target_of(site().store.get(model_id))
    folder = str(task_of(model_id, run_id).folder)
    return lambda job, *arguments: pool.run(target, f"run_{job}", folder, *arguments, lane="values")
