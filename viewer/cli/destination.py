"""Checks the file named with `-o`, before a command starts its work."""

import json
import os
from pathlib import Path

from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.workers.pool import ModelRef, Pool


def check_output(pool: Pool, output: Path, *models: ModelRef) -> None:
    """Raise an error if the file cannot be replaced, or is part of a model that the command reads."""
    from viewer.atomic import check_destination, is_one_of
    from viewer.sources.files import data_path

    check_destination(Path(os.path.realpath(output)))
    for model in models:
        path = Path(model.path)
        if is_one_of([path])(output):
            raise ViewerError("usage", f"{output} is the model itself. Choose another name with -o.")
        locations = json.loads(pool.run(model, viewing.read()))["all"]
        if is_one_of(data_path(path, each) for each in locations)(output):
            message = f"{output} holds the weights of {path.name}. Choose another name with -o."
            raise ViewerError("usage", message)
