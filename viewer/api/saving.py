"""`viewer.save`."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from viewer.api.edits import Edit
from viewer.api.given import Given, as_plain
from viewer.api.loading import opened
from viewer.queries import editing


@dataclass(frozen=True, slots=True)
class Saved:
    done: Sequence[str]
    """What was done, in plain sentences."""
    warnings: Sequence[str]
    files: Sequence[Path]
    """The model, and its data file if it has one."""
    verdict: Literal["verified", "incomplete", "faulty", "skipped"] = "skipped"
    """Incomplete: a check could not be made. Faulty: the copy fails one, and is written all the same."""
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
