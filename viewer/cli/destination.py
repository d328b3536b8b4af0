"""The file named with `-o`: checks it before a command starts its work, and writes it."""

import json
import os
from pathlib import Path

from viewer import atomic
from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.sources.files import limit_output
from viewer.sources.members import file_of
from viewer.workers.pool import ModelRef, Pool


def check_output(pool: Pool, output: Path, *models: ModelRef, flag: str = "-o") -> None:
    """Raise an error if the file cannot be replaced, or is part of a model that the command reads."""
    from viewer.sources.files import data_path

    atomic.check_destination(Path(os.path.realpath(output)))
    for model in models:
        path = file_of(model.path)
        if atomic.is_one_of([path])(output):
            raise ViewerError("usage", f"{output} is the model itself. Choose another name with {flag}.")
        locations = json.loads(pool.run(model, viewing.read()))["all"]
        if atomic.is_one_of(data_path(path, each) for each in locations)(output):
            message = f"{output} holds the weights of {path.name}. Choose another name with {flag}."
            raise ViewerError("usage", message)


def write_file(path: Path, content: bytes, model: Path) -> None:
    """Write the file atomically, with no wider access than the model has. Follow a symbolic link."""
    destination = Path(os.path.realpath(path))
    atomic.check_destination(destination)
    try:
        with atomic.staging_folder(destination) as folder:
            with atomic.new_file(staged := folder / destination.name) as output:
                output.write(content)
            limit_output(staged, [model])
            atomic.replace(staged, destination)
    except OSError as error:
        raise atomic.cannot_write(path, error) from None
