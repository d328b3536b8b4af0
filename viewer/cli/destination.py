"""Checks the file named with `-o`, before a command starts its work."""

import json
import os
import posixpath
from pathlib import Path

from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.workers.pool import ModelRef, Pool


def check_output(pool: Pool, output: Path, *models: ModelRef) -> None:
    """Raise an error if the file cannot be replaced, or is part of a model that the command reads."""
    from viewer.atomic import check_destination, is_one_of

    check_destination(Path(os.path.realpath(output)))
    for model in models:
        path = Path(model.path)
        if is_one_of([path])(output):
            raise ViewerError("usage", f"{output} is the model itself. Choose another name with -o.")
        locations = json.loads(pool.run(model, viewing.read()))["all"]
        names = (posixpath.normpath(each.replace("\\", "/")) for each in locations if "\0" not in each)
        if is_one_of(path.parent / name for name in names)(output):
            message = f"{output} holds the weights of {path.name}. Choose another name with -o."
            raise ViewerError("usage", message)
