"""`viewer.extract`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from viewer.api.given import Dims, Given, Shapes, plain_sizes
from viewer.api.saving import Saved, save

Names: TypeAlias = str | Iterable[str]


def extract(
    model: Given,
    output: str | os.PathLike[str],
    *,
    inputs: Names = (),
    outputs: Names = (),
    nodes: Names = (),
    groups: Names = (),
    dims: Dims | None = None,
    shapes: Shapes | None = None,
    types: Mapping[str, str] | None = None,
    verify: bool = True,
) -> Saved:
    """Write a part of a model as a model of its own, with its weights and functions.

    The part is all between the values `inputs` and `outputs`, or the named `nodes` and `groups`.
    Each takes a name or several. `model`, `dims` and `shapes` are as for `load`. `shapes` and
    `types={"x": "float32"}` also describe an input or output of the cut that cannot be inferred.
    Raises ViewerError, having written nothing, if the cut cannot be made or fails verification, which
    `verify=False` skips.
    """
    named = {"inputs": inputs, "outputs": outputs, "nodes": nodes, "groups": groups}
    parts = {field: [names] if isinstance(names, str) else list(names) for field, names in named.items()}
    plain_dims, plain_shapes, _ = plain_sizes(dims, shapes)
    sizes = {"dims": dict(plain_dims), "shapes": dict(plain_shapes), "types": dict(types or {})}
    return save(model, output, {"edit": "extract", **parts, **sizes}, verify=verify)
