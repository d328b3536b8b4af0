"""Supplies the shapes for overridden sizes to a model's interactive worker.

The background worker infers them, so that no click waits for inference.
"""

from viewer.errors import ViewerError
from viewer.queries.query import Request
from viewer.queries.shapes import restore_snapshot, take_snapshot
from viewer.workers.pool import ModelRef, Pool

_ATTEMPTS = 3
# A user who tries one shape override usually tries another.
_IDLE_TIMEOUT = 20


def run_refined(pool: Pool, model: ModelRef, request: Request[object]) -> bytes:
    """Run an interactive query, first supplying the shapes of its variant if the worker lacks them."""
    variant = request.arguments["variant"]
    restoring = None
    for _ in range(_ATTEMPTS):
        try:
            return pool.run(model, request)
        except ViewerError as error:
            if error.code != "not_refined":
                raise
        if restoring:
            restoring.result()
        snapshot = pool.submit(model, take_snapshot(variant=variant), "background", _IDLE_TIMEOUT).result()
        # The retry is queued at once. After a wait, the pool may have closed this worker for another model.
        restoring = pool.submit(model, restore_snapshot(variant=variant, snapshot=snapshot))
    raise ViewerError("changed", "The model kept changing while its shapes were inferred. Try again.")
