"""`viewer.save` and `viewer.extract`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from viewer.api.edits import Edit
from viewer.api.given import Dims, Given, InputValues, Shapes, as_plain, cut_edits, opened, plain_sizes
from viewer.queries import editing

Names: TypeAlias = str | Iterable[str]


@dataclass(frozen=True, slots=True)
class Saved:
    done: Sequence[str]
    """What was done, in plain sentences."""
    warnings: Sequence[str]
    files: Sequence[Path]
    """The model, and its data file if it has one."""
    verdict: Literal["verified", "incomplete", "faulty", "skipped"] = "skipped"
    """`incomplete`: a check could not be made. `faulty`: the copy fails a check, but is still written."""
    verification: Sequence[str] = ()
    """What was checked, and what could not be, in plain sentences."""
    bytes_before: int = 0
    """The size of the original with its data files."""
    bytes_after: int = 0


def save(model: Given, output: str | os.PathLike[str], *edits: Edit, verify: bool = True) -> Saved:
    """Write a copy of a model, with the edits from `viewer.edits` applied in order.

    `model` is as for `load`, and is left as it is. Raises ViewerError, having written nothing, if an
    edit cannot be made or the copy fails verification, which `verify=False` skips.
    """
    described = json.dumps(edits, default=as_plain)
    with opened(model) as (pool, target):
        path = str(Path(output).expanduser().absolute())
        report = json.loads(
            pool.run(target, editing.edit(described=described, output=path, verify=bool(verify)))
        )
    return Saved(
        tuple(report["done"]),
        tuple(report["warnings"]),
        tuple(map(Path, report["files"])),
        report["verdict"],
        tuple(report["verification"]),
        report["bytes_before"],
        report["bytes_after"],
    )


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
    input_values: InputValues | None = None,
    types: Mapping[str, str] | None = None,
    verify: bool = True,
) -> Saved:
    """Write a part of a model as a model of its own, with its weights and functions.

    The part is everything between the values `inputs` and `outputs`, or the named `nodes` and `groups`.
    Each takes a name or several. `model`, `dims`, `shapes` and `input_values` are as for `load`. `shapes` and
    `types={"x": "float32"}` also describe an input or output of the cut that cannot be inferred.
    Raises ViewerError, having written nothing, if the cut cannot be made or fails verification, which
    `verify=False` skips.
    """
    named = {"inputs": inputs, "outputs": outputs, "nodes": nodes, "groups": groups}
    parts = {field: [names] if isinstance(names, str) else list(names) for field, names in named.items()}
    edits = cut_edits(parts, plain_sizes(dims, shapes, input_values), types or {})
    return save(model, output, *edits, verify=verify)
