"""The query behind `viewer reduce`."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from viewer.errors import ViewerError
from viewer.queries.onnx_runs import feeds_for
from viewer.queries.query import query, to_json
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session


@query(needs_onnx=True)
def reduce(
    session: Session,
    *,
    folder: str,
    request: RunRequest,
    model: str,
    inputs: str,
    tolerance: float | None,
    seconds: float,
) -> bytes:
    """Write a small model that still fails to `model`, and its inputs to `inputs`. This is a task."""
    import gc

    from viewer.queries.progress import Progress
    from viewer.reduce.reducer import Reducer
    from viewer.reduce.runner import Runner
    from viewer.reduce.symptoms import Examiner
    from viewer.run.divergence import TOLERANCE
    from viewer.runtimes.choices import PLAIN, choose

    if any(Path(path).is_dir() for path, *_ in request.files):
        raise ViewerError("usage", "A reduction takes one sample. Name the files of the sample that fails.")
    runtime, against = choose(request.runtime), choose(request.against_runtime)
    feeds = feeds_for(session, request)[-1]
    gc.freeze()
    gc.enable()
    with closing(Runner(seconds)) as runner:
        compared = None if runtime is against is PLAIN else against
        examiner = Examiner(runner, runtime, compared, TOLERANCE if tolerance is None else tolerance)
        try:
            found = Reducer(session.source, feeds, examiner, Progress(folder)).reduce(
                Path(model), Path(inputs)
            )
        except OSError as error:
            raise ViewerError("cannot_write", f"The model cannot be written: {error.strerror}.") from None
    return to_json(found)
