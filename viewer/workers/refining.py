"""Gets refined shapes to a model's quick worker. The slow one works them out, so that no click waits."""

from viewer.errors import ViewerError
from viewer.workers.pool import Argument, ModelRef, Pool
from viewer.workers.sizes import NO_SIZES, PlainSizes

_ATTEMPTS = 3
# The page asks for the findings once it has drawn the model's own shapes, and they need the same.
# Whoever tries one size will try another.
_LINGER_SECONDS = 3
_LINGER_WITH_SIZES_SECONDS = 20


def run_refined(pool: Pool, target: ModelRef, sizes: PlainSizes, job: str, *arguments: Argument) -> bytes:
    """Runs a quick job whose last argument is the sizes, first supplying their shapes if it lacks them."""
    linger = _LINGER_SECONDS if sizes == NO_SIZES else _LINGER_WITH_SIZES_SECONDS
    adopting = None
    for _ in range(_ATTEMPTS):
        try:
            return pool.run(target, job, *arguments, sizes)
        except ViewerError as error:
            if error.code != "not_refined":
                raise
        if adopting:
            adopting.result()
        parcel = pool.submit(target, "refine", sizes, lane="slow", linger=linger).result()
        # Not waited for: by then the model may have made room for another, and lost the shapes again.
        adopting = pool.submit(target, "adopt", sizes, parcel)
    raise ViewerError("changed", "The model kept changing while its shapes were worked out. Try again.")
