"""`viewer.load`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

from viewer.api.given import Dims, Given, Shapes, as_file, plain_sizes
from viewer.api.linking import linked
from viewer.api.objects import Model
from viewer.queries import exports
from viewer.settings import Settings
from viewer.workers.pool import ModelRef, Pool


def load(model: Given, *, dims: Dims | None = None, shapes: Shapes | None = None) -> Model:
    """Read a model's structure, with a type and shape for every value. Large weights are not read.

    `model` is a path, a file's bytes, or an `onnx.ModelProto`, which is left as it is.
    `dims={"batch": 1}` gives symbols a size; `shapes={"image": (1, 3, 224, 224)}` replaces an
    input's dims. Raises ViewerError if the model cannot be read or a size cannot be used.
    """
    sizes = plain_sizes(dims, shapes)
    with opened(model) as (pool, target):
        return linked(pool.run(target, exports.model_json(variant=sizes)))


def json_schema() -> dict[str, Any]:
    """Return the JSON Schema (draft 2020-12) of `Model.to_json()` and `viewer export -o m.json`."""
    schema: dict[str, Any] = json.loads(files("viewer").joinpath("model.schema.json").read_bytes())
    return schema


@contextmanager
def opened(model: Given) -> Iterator[tuple[Pool, ModelRef]]:
    """Start workers for one call. They stop before the file is deleted, as Windows requires."""
    with as_file(model) as target:
        pool = Pool(Settings.from_environment())
        try:
            yield pool, target
        finally:
            pool.close_all()
